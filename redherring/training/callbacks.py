"""The Lightning callbacks that record the training curves and show progress."""

import time
from contextlib import ExitStack
from typing import Any

import pytorch_lightning as lightning
import torch
from torch import Tensor

from redherring.core import progress
from redherring.training.data_module import StepDataModule


class CurveRecorder(lightning.Callback):
    """Records each step's loss and learning rate. Its state is the curves of the training log.

    The losses are also reported while training runs.
    """

    def __init__(self) -> None:
        self._losses: list[float] = []
        self._device_losses: list[Tensor] = []  # reading one would synchronize with the device
        self._learning_rates: list[float] = []
        self._reported_count, self._report_time = 0, time.monotonic()

    def on_train_batch_start(self, trainer: lightning.Trainer, *_: Any) -> None:
        # By the end of the batch, the scheduler has set the next step's rate.
        self._learning_rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    def on_train_batch_end(self, _trainer: Any, _module: Any, outputs: Any, *_: Any) -> None:
        self._device_losses.append(outputs["loss"])
        if time.monotonic() - self._report_time >= progress.REPORT_INTERVAL_SECONDS:
            self._report_losses()

    def on_train_end(self, *_: Any) -> None:
        self._report_losses()

    def _report_losses(self) -> None:
        if losses := self.state_dict()["train_loss"][self._reported_count :]:
            progress.report_curve("train_loss", self._reported_count, losses)
        self._reported_count, self._report_time = len(self._losses), time.monotonic()

    def state_dict(self) -> dict[str, list[float]]:
        if self._device_losses:
            self._losses += torch.stack(self._device_losses).tolist()
            self._device_losses.clear()
        return {"train_loss": list(self._losses), "learning_rate": list(self._learning_rates)}

    def load_state_dict(self, state_dict: dict[str, list[float]]) -> None:
        self._losses = list(state_dict["train_loss"])
        self._learning_rates = list(state_dict["learning_rate"])


class StepProgressBar(lightning.Callback):
    """Shows the steps of `data_module` in the same format as every other stage's progress."""

    def __init__(self, data_module: StepDataModule) -> None:
        self._data_module = data_module
        self._exit_stack = ExitStack()

    def on_train_start(self, *_: Any) -> None:
        total, completed = self._data_module.step_count, self._data_module.first_step
        bar_context = progress.show_progress("Fine-tuning", total, completed)
        self._bar = self._exit_stack.enter_context(bar_context)

    def on_train_batch_end(self, *_: Any) -> None:
        self._bar.update(1)

    def on_train_end(self, *_: Any) -> None:
        self._exit_stack.close()

    def on_exception(self, *_: Any) -> None:
        self._exit_stack.close()
