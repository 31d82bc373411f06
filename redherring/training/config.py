"""The settings and output files of fine-tuning. This module does not import Lightning."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redherring.core.errors import require, require_count
from redherring.storage.run_result import Run, select_scalars
from redherring.storage.schemas import TrainingLog

LOG_FILE = "training.log"


@dataclass(frozen=True)
class TrainingConfig:
    learning_rate: float = 5e-5
    epochs: int = 2
    max_steps: int | None = 400
    batch_tokens: int = 1024
    """A batch is sized in tokens, so a step takes as long on long texts as on short ones."""
    max_length: int = 256

    def __post_init__(self) -> None:
        for setting in ("epochs", "batch_tokens", "max_length"):
            require_count(f"classifier.training.{setting}", getattr(self, setting))
        if self.max_steps is not None:
            require_count("classifier.training.max_steps", self.max_steps)
        require(
            isinstance(self.learning_rate, float) and self.learning_rate > 0,
            "classifier.training.learning_rate must be a positive number, such as 5e-5, "
            f"not {self.learning_rate!r}.",
        )


def read_log(model_directory: Path) -> dict[str, Any] | None:
    """Return the training log in `model_directory`, or None if the model was trained elsewhere."""
    path = model_directory / LOG_FILE
    return TrainingLog.load(path).to_json() if path.exists() else None


def add_training_log(run: Run, log: dict[str, Any]) -> None:
    """Add the training `log` to the details and the curves of `run`."""
    run.details["training"] = select_scalars(log)
    run.curves["training"] = {"step": list(range(log["steps"])), **log["curves"]}


def copy_model(source: Path, destination: Path) -> None:
    """Replace the directory `destination` with a copy of the model directory `source`."""
    if source.resolve() != destination.resolve():  # the checkpoint may be an earlier run's copy
        shutil.rmtree(destination, ignore_errors=True)
        shutil.copytree(source, destination)
