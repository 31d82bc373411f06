"""Tests whether adversarial-text detectors can be trusted."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from redherring.core.errors import (
    ConfigError,
    DataError,
    ModelError,
    RedHerringError,
    TransientError,
)

if TYPE_CHECKING:
    from redherring.api import Audit, audit
    from redherring.constraints.meaning_guard import load_meaning_guard
    from redherring.deployment.loading import load_detector
    from redherring.models.classifier import load_classifier
    from redherring.report.overview import load_overview
    from redherring.report.pairing import compare_runs

__version__ = "0.2.0"
__all__ = [
    "Audit",
    "ConfigError",
    "DataError",
    "ModelError",
    "RedHerringError",
    "TransientError",
    "audit",
    "compare_runs",
    "load_classifier",
    "load_detector",
    "load_meaning_guard",
    "load_overview",
]

# Libraries read these when first imported. Each would otherwise contact a remote service.
for _variable in (
    "HF_HUB_DISABLE_TELEMETRY",
    "MLFLOW_DISABLE_TELEMETRY",
    "DISABLE_SAFETENSORS_CONVERSION",
):
    os.environ.setdefault(_variable, "true")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "false")

# Imported on first use, so that `--help` does not import torch.
_LAZY_MODULES = {
    "Audit": "api",
    "audit": "api",
    "compare_runs": "report.pairing",
    "load_classifier": "models.classifier",
    "load_detector": "deployment.loading",
    "load_meaning_guard": "constraints.meaning_guard",
    "load_overview": "report.overview",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'redherring' has no attribute {name!r}")
    return getattr(import_module(f"redherring.{_LAZY_MODULES[name]}"), name)
