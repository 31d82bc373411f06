"""Converts the numbers that a user's classifier returns to class logits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from redherring.core.errors import ModelError, require, require_choice
from redherring.core.types import Floats

OUTPUT_TYPES = ("probabilities", "percentages", "logits")
_MIN_PROBABILITY = 1e-12
_SUM_TOLERANCE = 1e-2
_OUTPUTS_ADVICE = (
    "Set classifier.outputs (outputs= in Python) to probabilities, percentages or logits"
)


def is_distribution(rows: Floats) -> NDArray[np.bool_]:
    """Return whether each of `rows` is non-negative and sums to 1."""
    return np.isclose(rows.sum(axis=1), 1, atol=_SUM_TOLERANCE) & (rows >= 0).all(axis=1)


@dataclass(frozen=True)
class OutputFormat:
    output_type: str | None
    """One of OUTPUT_TYPES. None accepts only rows that sum to 1."""
    column_count: int
    names: tuple[str, ...]
    """One per column. A single column may instead have two: the negative and positive class."""
    label: str | int | None = None
    """The name or index of the audited column, if the columns are independent labels."""

    def __post_init__(self) -> None:
        require(
            len(self.names) == self.column_count or (self.column_count, len(self.names)) == (1, 2),
            f"The classifier gave {self.column_count} numbers for a text, but its classes are "
            f"{list(self.names)}.",
        )
        require(
            self.output_type or self.column_count > 1,
            f"The classifier returned one number for each text. {_OUTPUTS_ADVICE}.",
        )

    @property
    def classes(self) -> tuple[str, ...]:
        if self._score_column is None or len(self.names) > self.column_count:
            return self.names
        name = self.names[self._score_column]
        return f"not {name}", name

    def convert_to_logits(self, outputs: Floats) -> Floats:
        """Return one column per class, and refuse `outputs` that do not match the format."""
        require(
            outputs.shape[1] == self.column_count,
            f"The classifier gave {self.column_count} numbers for one text and "
            f"{outputs.shape[1]} for another.",
            ModelError,
        )
        if self.output_type != "logits":
            return np.log(np.maximum(self._convert_to_probabilities(outputs), _MIN_PROBABILITY))
        if self._score_column is None:
            return outputs
        return np.stack([np.zeros(len(outputs)), outputs[:, self._score_column]], axis=1)

    @cached_property
    def _score_column(self) -> int | None:
        """The column that scores the positive class, or None if the columns are the classes."""
        if self.label is None:
            return 0 if self.column_count == 1 else None
        column_names = self.names[-self.column_count :]
        if isinstance(self.label, int) and self.label in range(self.column_count):
            return self.label
        require_choice("classifier.label", str(self.label), column_names)
        return column_names.index(str(self.label))

    def _convert_to_probabilities(self, outputs: Floats) -> Floats:
        scale = 100 if self.output_type == "percentages" else 1
        probabilities = outputs / scale
        select_label = (
            "For independent scores, such as sigmoids, set classifier.label (label= in Python) to "
            f"one of {list(self.names)}"
        )
        if self.output_type is None:
            problem = f"does not sum to 1. {_OUTPUTS_ADVICE}. {select_label} too"
            _require_rows(is_distribution(probabilities), outputs, problem)
        else:
            is_in_range = (abs(probabilities - 0.5) <= 0.5 + _SUM_TOLERANCE).all(axis=1)
            problem = f"is outside 0 to {scale}, although classifier.outputs={self.output_type}"
            _require_rows(is_in_range, outputs, problem)
        if self._score_column is None:
            problem = f"does not sum to {scale}. {select_label}"
            _require_rows(is_distribution(probabilities), outputs, problem)
            return probabilities
        scores = probabilities[:, self._score_column]
        return np.stack([1 - scores, scores], axis=1)


def _require_rows(is_valid: NDArray[np.bool_], outputs: Floats, problem: str) -> None:
    if not is_valid.all():
        row = outputs[~is_valid][0].round(4).tolist()
        raise ModelError(f"The classifier returned {row!r:.80}, which {problem}.")
