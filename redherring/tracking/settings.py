"""The `tracking` section of conf/common.yaml."""

import os
from dataclasses import dataclass

from redherring.core.errors import require

_DEFAULT_EXPERIMENT = "redherring"


@dataclass(frozen=True, kw_only=True)
class TrackingSettings:
    enabled: bool = True
    experiment: str | None = None
    log_texts: bool = True

    def __post_init__(self) -> None:
        require(self.experiment != "", "tracking.experiment cannot be empty.")

    @property
    def experiment_name(self) -> str:
        return self.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or _DEFAULT_EXPERIMENT
