"""Converts what a callable or an endpoint returns for one text to a verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from redherring.core.errors import ModelError, require
from redherring.core.types import Verdict
from redherring.data.labels import normalize_label
from redherring.models.backends.callable_labels import read_label_scores

type LabelSetting = str | int | Sequence[str | int] | None

EXPECTED_OUTPUT = (
    "The detector must return a flag, a score, a (flag, score) pair, a label or a pipeline's "
    "output for each text"
)
_SUM_TOLERANCE = 1e-3


class OutputParser:
    def __init__(
        self, threshold: float | None, label: LabelSetting, negative_label: LabelSetting
    ) -> None:
        """The parameters are the settings of the same names in conf/detector/custom.yaml."""
        self._threshold = threshold
        self._positive_keys, self._negative_keys = map(_normalize_labels, (label, negative_label))

    def parse_verdict(self, output: Any, text: str) -> Verdict:
        """Return the verdict that `output` gives on `text`."""
        if scores := read_label_scores(output):
            output = self._score_labels(scores, is_bare_label=isinstance(output, str))
        is_pair = isinstance(output, tuple | list) and len(output) == 2
        flag, score = output if is_pair else (output, output)
        is_flag = isinstance(flag, bool | np.bool_)
        if (is_pair and not is_flag) or not isinstance(score, int | float | np.number | np.bool_):
            raise ModelError(f"{EXPECTED_OUTPUT}, but it returned {output!r:.80}.")
        if not np.isfinite(score):
            raise ModelError(f"The detector gave NaN or infinity for {text!r:.80}.")
        if is_flag:
            return Verdict(bool(flag), float(score))
        require(
            self._threshold is not None or 0 <= score <= 1,
            f"The detector gave the score {score}, which is outside 0 to 1. Set "
            "detector.threshold to the score above which a text is flagged.",
        )
        threshold = 0.5 if self._threshold is None else self._threshold
        return Verdict(bool(score > threshold), float(score))

    def _score_labels(self, scores: dict[str, float], is_bare_label: bool) -> bool | float:
        require(
            self._positive_keys,
            f"The detector returned the labels {list(scores)!r:.200}. Set detector.label "
            "(detector_label= in Python) to the one that means a flag.",
        )
        by_key = {normalize_label(name): score for name, score in scores.items()}
        if len(by_key) > 1:
            return self._combine_scores(by_key)
        [(key, score)] = by_key.items()
        if key in self._positive_keys:
            return is_bare_label or score
        self._require_negative_label(key)
        require(
            is_bare_label or (score >= 0.5 and len(self._positive_keys | self._negative_keys) == 2),
            f"The detector scored only the label {key!r:.80}, which gives no score for "
            "detector.label. Call a pipeline with top_k=None.",
        )
        return False if is_bare_label else 1 - score

    def _combine_scores(self, scores: dict[str, float]) -> float:
        """Add the scores of mutually exclusive labels, or take the largest independent one."""
        require(
            self._positive_keys <= scores.keys(),
            f"detector.label is {sorted(self._positive_keys)}, but the detector scored "
            f"{list(scores)!r:.200}. Correct it, or call a pipeline with top_k=None.",
        )
        selected = [scores[key] for key in sorted(self._positive_keys)]
        is_distribution = abs(sum(scores.values()) - 1) < _SUM_TOLERANCE
        return min(sum(selected), 1.0) if is_distribution else float(np.max(selected))

    def _require_negative_label(self, key: str) -> None:
        """Without `negative_label`, accept one other label: a second shows a wrong `label`."""
        self._negative_keys = self._negative_keys or {key}
        require(
            key in self._negative_keys,
            f"The detector returned the label {key!r:.80}, besides {sorted(self._negative_keys)}, "
            f"and detector.label is {sorted(self._positive_keys)}. List every label that means a "
            "flag in detector.label, and the others in detector.negative_label.",
        )


def _normalize_labels(setting: LabelSetting) -> set[str]:
    labels = [setting] if isinstance(setting, str | int) else setting
    return set(map(normalize_label, labels or ()))
