"""The types that classifiers, detectors, attacks and defences share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from redherring.core.errors import require
from redherring.core.limits import MAX_WINDOW_TIMES_TEXT_CHARACTERS

type Floats = NDArray[np.floating[Any]]
type State = dict[str, Any]
"""The result of fitting, as plain JSON values."""

# A sentence pair is passed as one string, joined by a code point that Unicode reserves for use
# inside programs. Detectors and defences therefore need no second code path for pairs.
PAIR_SEPARATOR = "\ufdd0"


def join_pair(context: str | None, text: str) -> str:
    """Return `text` as one string with its `context`, the first sentence of a pair."""
    return text if context is None else context + PAIR_SEPARATOR + text


def split_pair(joined: str) -> str | tuple[str, str]:
    """Return the two sentences of `joined`, or `joined` itself if it is not a pair."""
    context, separator, text = joined.partition(PAIR_SEPARATOR)
    return (context, text) if separator else joined


def join_inputs(texts: Sequence[str | tuple[str, str]]) -> list[str]:
    """Return `texts`, which may be (first, second) pairs, as single strings."""
    require(not isinstance(texts, str), "Give a list of texts, not one string.")
    return [text if isinstance(text, str) else join_pair(*text) for text in texts]


def find_editable_start(joined: str) -> int:
    """Return the offset of the second sentence of `joined`, or 0 if it is not a pair."""
    return joined.find(PAIR_SEPARATOR) + 1


@dataclass(frozen=True)
class Example:
    id: int
    text: str
    label: int
    """A class index, or UNLABELLED until the classifier's prediction stands in."""
    context: str | None = None
    """The first sentence of a pair. It is never edited."""
    genre: str | None = None

    @property
    def input(self) -> str:
        return join_pair(self.context, self.text)

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()


UNLABELLED = -1


def get_default_window(text: str, size: int | None = None) -> range:
    """Return the first `size` editable offsets of `text`, for a model whose window is unknown."""
    size = size or MAX_WINDOW_TIMES_TEXT_CHARACTERS // max(len(text), 1)
    start = find_editable_start(text)
    return range(start, min(start + size, len(text)))


class Classifier(Protocol):
    """Maps texts to logits, one row a text."""

    classes: tuple[str, ...]
    unknown_token: str
    fingerprint: str
    device: Any
    """Where auxiliary models, such as a detector's own, should run."""

    @property
    def computed_row_count(self) -> int:
        """The rows that the model has computed, without cache hits."""

    def __call__(self, texts: Sequence[str]) -> Floats: ...

    def measure_seconds(self, texts: Sequence[str]) -> float:
        """Return the time to classify `texts`, without any cache."""

    def get_window(self, text: str) -> range:
        """Return the offsets in `text` that may be edited and that the model reads."""


class Verdict(NamedTuple):
    flagged: bool
    score: float
    """Rises with suspicion."""


type Detector = Callable[[Sequence[str]], list[Verdict]]
type Estimator = Callable[[Sequence[tuple[str, str]]], list[Verdict]]
"""Estimates the verdict on the text of each (reference, text) pair, which differ by one edit."""


def verdicts(flags: Any, scores: Any) -> list[Verdict]:
    """Return one `Verdict` for each of `flags` and `scores`."""
    return [Verdict(bool(flag), float(score)) for flag, score in zip(flags, scores, strict=True)]


class AdditionQuery(NamedTuple):
    """A character `offset` in `text`, where the meaning guard rates its own words and `phrases`."""

    text: str
    offset: int
    phrases: Sequence[str] = ()


class MaskQuery(NamedTuple):
    """A position in a text, for which the mask model suggests its `top` words."""

    left: str
    right: str
    top: int
