"""What stands for the classifier under `classifier=none`: it calls every text harmless."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from redherring.core.types import Floats, get_default_window
from redherring.models import hardware

HARMLESS_CLASS = 0
_LOGITS = (1.0, -1.0)


@dataclass(eq=False)
class NullClassifier:
    """It carries the device and the precision for a detector's own model, and the window."""

    device: torch.device
    dtype: torch.dtype = torch.float32
    window: Callable[[str], range] = get_default_window
    classes: tuple[str, ...] = ("harmless", "harmful")
    unknown_token: str = "[UNK]"
    fingerprint: str = "none"
    computed_row_count: int = 0

    def __call__(self, texts: Sequence[str]) -> Floats:
        return np.tile(_LOGITS, (len(texts), 1))

    def measure_seconds(self, texts: Sequence[str]) -> float:
        return 0.0

    def get_window(self, text: str) -> range:
        return self.window(text)

    def convert_precision(self, precision: str) -> NullClassifier:
        dtype = hardware.choose_dtype(precision, self.device, fits_fp16=True)
        return self if dtype == self.dtype else replace(self, dtype=dtype)


def is_absent(classifier: object) -> bool:
    """Whether `classifier` stands for none, so that its outputs must not be reported."""
    return isinstance(classifier, NullClassifier)
