"""Runs the Lightning trainer that fine-tunes text and face classifiers."""

import shutil
import warnings
from pathlib import Path
from typing import Any

import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment

from redherring.models import hardware
from redherring.storage.schemas import TrainingLog
from redherring.training.callbacks import CurveRecorder, StepProgressBar
from redherring.training.checkpoint import SafetensorsCheckpoint
from redherring.training.config import LOG_FILE
from redherring.training.data_module import StepDataModule
from redherring.training.modules import ClassifierModule


def train_and_save(
    module: ClassifierModule,
    data_module: StepDataModule,
    device: torch.device,
    output_directory: Path,
    **log_fields: Any,
) -> None:
    """Train `module` on `data_module` and `device`, and save its model in `output_directory`.

    Training resumes from the checkpoint that an interrupted call left in `output_directory`.
    `log_fields` are further fields of the `TrainingLog`.
    """
    curves, step_count = CurveRecorder(), data_module.step_count
    checkpoint = SafetensorsCheckpoint(output_directory / "snapshots", data_module, curves)
    trainer = _build_trainer(device, step_count, [curves, checkpoint, StepProgressBar(data_module)])
    with hardware.disable_cudnn_attention(), warnings.catch_warnings():
        # A batch takes less time to build than to receive from a worker process.
        warnings.filterwarnings("ignore", ".*does not have many workers")
        try:
            trainer.fit(module, datamodule=data_module)
        except SystemExit as error:  # Lightning converts Ctrl-C and SIGTERM to this
            raise KeyboardInterrupt from error
    module.model.save_pretrained(output_directory)
    log = TrainingLog(steps=step_count, curves=curves.state_dict(), **log_fields)
    log.save(output_directory / LOG_FILE)
    shutil.rmtree(checkpoint.path.parent, ignore_errors=True)


def _build_trainer(
    device: torch.device, step_count: int, callbacks: list[lightning.Callback]
) -> lightning.Trainer:
    return lightning.Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        precision="bf16-mixed" if hardware.has_fast_bf16(device) else "32-true",
        max_epochs=1,
        max_steps=step_count,
        callbacks=callbacks,
        plugins=[LightningEnvironment()],  # one process, also inside a Slurm job
        barebones=True,
    )
