"""The Lightning data module, which supplies one batch for each training step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pytorch_lightning as lightning
from torch import Tensor
from torch.utils.data import DataLoader

type BuildBatch = Callable[[int], tuple[dict[str, Tensor], Tensor]]
"""Maps a step's index to the model's inputs and the class indices, all on the CPU."""


class Batch(NamedTuple):
    step: int
    inputs: dict[str, Tensor]
    labels: Tensor


class StepDataModule(lightning.LightningDataModule):
    """Presents the `step_count` batches of all epochs to Lightning as one epoch.

    The result of `build_batch` must depend only on the step, so that training can resume at any.
    """

    def __init__(self, build_batch: BuildBatch, step_count: int) -> None:
        super().__init__()
        self.build_batch, self.step_count = build_batch, step_count
        self.first_step = 0

    def train_dataloader(self) -> DataLoader[Any]:
        assert self.trainer is not None
        steps: Any = range(self.first_step, self.step_count)
        return DataLoader(
            steps,
            batch_size=None,
            collate_fn=self._collate_step,
            # Lightning's non-blocking copy to the device is asynchronous only from pinned memory.
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
        )

    def _collate_step(self, step: Any) -> Batch:
        return Batch(step, *self.build_batch(step))
