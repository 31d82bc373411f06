"""The checkpoint callback. It writes safetensors, because Lightning's checkpoints are pickles."""

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytorch_lightning as lightning
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from redherring.core import progress
from redherring.training.callbacks import CurveRecorder
from redherring.training.data_module import Batch, StepDataModule

CHECKPOINT_INTERVAL_SECONDS = 45.0
_OPTIMIZER_PREFIX = "optimizer/"


class SafetensorsCheckpoint(lightning.Callback):
    """Saves the training state in `directory` periodically, and resumes from it when fit starts.

    Weights, buffers and optimizer moments are tensors in the file; the rest is JSON metadata.
    `curves` must precede this callback in the trainer's list.
    """

    def __init__(self, directory: Path, data_module: StepDataModule, curves: CurveRecorder) -> None:
        self.path = directory / "snapshot.safetensors"
        self._data_module, self._curves = data_module, curves
        self._last_save_time = time.monotonic()

    def on_fit_start(self, trainer: lightning.Trainer, module: Any) -> None:
        if not self.path.exists():
            return
        try:
            with safe_open(self.path, "pt") as file:
                state = json.loads(file.metadata()["state"])
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except SafetensorError, KeyError, TypeError, ValueError:
            progress.log_note(f"The checkpoint {self.path} is damaged. Fine-tuning restarts.")
            return
        with torch.no_grad():
            for name, tensor in _get_model_tensors(module).items():
                tensor.copy_(tensors[name])
        trainer.optimizers[0].load_state_dict(
            {"state": _unflatten_optimizer_state(tensors), "param_groups": state["param_groups"]}
        )
        trainer.lr_scheduler_configs[0].scheduler.load_state_dict(state["scheduler"])
        self._curves.load_state_dict(state["curves"])
        self._data_module.first_step = state["next_step"]

    def on_train_batch_end(
        self, trainer: lightning.Trainer, module: Any, _outputs: Any, batch: Batch, *_: Any
    ) -> None:
        if time.monotonic() - self._last_save_time >= CHECKPOINT_INTERVAL_SECONDS:
            self._save_checkpoint(trainer, module, next_step=batch.step + 1)
            self._last_save_time = time.monotonic()

    def _save_checkpoint(self, trainer: lightning.Trainer, module: Any, next_step: int) -> None:
        optimizer_state = trainer.optimizers[0].state_dict()
        tensors = _get_model_tensors(module) | _flatten_optimizer_state(optimizer_state["state"])
        state = {
            "next_step": next_step,
            "param_groups": optimizer_state["param_groups"],
            "scheduler": trainer.lr_scheduler_configs[0].scheduler.state_dict(),
            "curves": self._curves.state_dict(),
        }
        self.path.parent.mkdir(exist_ok=True)
        temporary_path = self.path.with_suffix(".tmp")
        # safetensors rejects tensors that are strided or share memory, as some buffers do.
        buffers = {name: b.clone().contiguous() for name, b in module.model.named_buffers()}
        save_file(tensors | buffers, temporary_path, metadata={"state": json.dumps(state)})
        temporary_path.replace(self.path)


def _get_model_tensors(module: Any) -> dict[str, Tensor]:
    """Return what training changes: parameters, and buffers such as batch norm's running means."""
    return module.get_trainable_parameters() | dict(module.model.named_buffers())


def _flatten_optimizer_state(state: dict[int, dict[str, Tensor]]) -> dict[str, Tensor]:
    return {
        f"{_OPTIMIZER_PREFIX}{index}/{name}": tensor
        for index, parameter_state in state.items()
        for name, tensor in parameter_state.items()
    }


def _unflatten_optimizer_state(tensors: dict[str, Tensor]) -> dict[int, dict[str, Tensor]]:
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        if key.startswith(_OPTIMIZER_PREFIX):
            index, name = key.removeprefix(_OPTIMIZER_PREFIX).split("/")
            state[int(index)][name] = tensor.clone()  # the original maps the file
    return state
