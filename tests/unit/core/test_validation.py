"""Settings are converted to the annotated types of their dataclass."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import pytest

from redherring import ConfigError
from redherring.core.validation import validate_fields
from redherring.detectors.wdr import WDR
from redherring.tasks.text.experiment import Experiment


class Scorer(Protocol):
    def score(self): ...


@dataclass(frozen=True, kw_only=True)
class UserDetector(WDR):
    is_strict: bool = True
    switches: list[bool] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)
    limit: int = None
    path: Path | None = None
    scorer: Scorer | None = None
    client: OnlyForTypeCheckers | None = None  # noqa: F821


def test_component_instance_is_converted():
    detector = UserDetector(is_strict="no", weights={"a": np.float32(0.5)}, client=object)
    validated = validate_fields(Experiment, {"detector": detector}, "")["detector"]
    assert (validated.is_strict, type(validated.weights["a"])) == (False, float)
    with pytest.raises(ConfigError, match=r"detector\.switches cannot be"):
        validate_fields(Experiment, {"detector": UserDetector(switches=["maybe"])}, "")
