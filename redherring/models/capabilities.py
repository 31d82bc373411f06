"""What some classifiers can do besides mapping texts to logits.

Other packages call these functions, and never test a classifier's type. A new backend gains a
feature by implementing its protocol.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

import numpy as np
from more_itertools import chunked

from redherring.core.errors import ConfigError
from redherring.core.types import Classifier, Floats, find_editable_start
from redherring.core.variants import Variants

if TYPE_CHECKING:
    import torch

_STRINGS_PER_CALL = 4096  # bounds memory when every word of a long text has a variant


@runtime_checkable
class TokenizingClassifier(Protocol):
    """Has a tokenizer of its own."""

    def classify_variants(self, groups: Iterable[Variants]) -> Floats: ...

    def is_truncated(self, text: str) -> bool: ...


@runtime_checkable
class EstimatingClassifier(Protocol):
    """Estimates the logits of a long text's variants, for a fraction of their cost."""

    def can_estimate(self, text: str) -> bool: ...

    def estimate_variants(self, variants: Variants) -> Floats: ...


@runtime_checkable
class WhiteBoxClassifier(Classifier, Protocol):
    """Exposes its hidden states and its input embeddings."""

    embedding_size: int
    pooled_position: int
    mask_token: str

    def compute_features(self, texts: Sequence[str]) -> Floats: ...

    def classify_shifted(self, texts: Sequence[str], shift: Floats | None) -> Floats: ...

    def classify_with_dropout(self, texts: Sequence[str], rate: float, seed: int) -> Floats: ...

    def compute_shift_gradients(
        self, texts: Sequence[str], shifts: Floats, targets: Any
    ) -> Floats: ...


@runtime_checkable
class MultiPrecisionClassifier(Classifier, Protocol):
    dtype: torch.dtype

    def convert_precision(self, precision: str) -> Self: ...


@runtime_checkable
class CheckpointClassifier(Protocol):
    """Was loaded from a directory."""

    model_directory: Path
    label_index: int | None

    def copy_without_cache(self) -> Classifier: ...

    def create_reference(self) -> Classifier: ...


def classify_variants(classifier: Classifier, groups: Iterable[Variants]) -> Floats:
    """Return one row of logits for each variant in `groups`, which is read once, lazily."""
    if isinstance(classifier, TokenizingClassifier):
        return classifier.classify_variants(groups)
    texts = (text for variants in groups for text in variants)
    return np.concatenate([classifier(batch) for batch in chunked(texts, _STRINGS_PER_CALL)])


def is_truncated(text: str, classifier: Classifier) -> bool:
    """Whether part of `text` lies outside the window of `classifier`."""
    start = find_editable_start(text)
    if start and isinstance(classifier, TokenizingClassifier):  # either sentence may overflow
        return classifier.is_truncated(text)
    return classifier.get_window(text) != range(start, len(text))


def is_white_box(classifier: Classifier) -> bool:
    return isinstance(classifier, WhiteBoxClassifier)


def require_white_box(classifier: Classifier, component: str) -> WhiteBoxClassifier:
    """Return `classifier`, or raise an error that names the `component` that needs more."""
    if isinstance(classifier, WhiteBoxClassifier):
        return classifier
    raise ConfigError(f"{component} looks inside the classifier, so it cannot use a callable.")


def convert_precision(classifier: Classifier, precision: str) -> Classifier:
    """Return `classifier` in `precision`, or itself if that changes nothing."""
    if isinstance(classifier, MultiPrecisionClassifier):
        return classifier.convert_precision(precision)
    return classifier


def get_dtype(classifier: Classifier) -> torch.dtype | None:
    return classifier.dtype if isinstance(classifier, MultiPrecisionClassifier) else None


def get_precision(classifier: Classifier) -> str:
    """Return the value of `precision` that gives other models the dtype of `classifier`."""
    from redherring.models.hardware import DTYPES  # which imports torch

    return next((name for name, dtype in DTYPES.items() if dtype == get_dtype(classifier)), "fp32")


def get_checkpoint(classifier: object) -> CheckpointClassifier | None:
    """Return `classifier` if it was loaded from a directory."""
    return classifier if isinstance(classifier, CheckpointClassifier) else None


def create_reference(classifier: Classifier) -> Classifier:
    """Return an equivalent of `classifier` without any optimization, to verify it against."""
    checkpoint = get_checkpoint(classifier)
    return checkpoint.create_reference() if checkpoint else classifier
