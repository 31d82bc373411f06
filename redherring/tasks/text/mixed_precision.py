"""Lets a search run in half precision: any result that could end it is recomputed in fp32."""

from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np
import torch

from redherring.core.objectives import Objective
from redherring.core.scores import compute_margin
from redherring.core.types import Classifier, Detector, Floats, Verdict
from redherring.core.variants import Variants
from redherring.models.capabilities import classify_variants, get_dtype

# Several times the largest logit error that docs/speed.md reports for each dtype.
_FP32_RECHECK_MARGINS: dict[torch.dtype | None, float] = {torch.bfloat16: 0.5, torch.float16: 0.1}


class ConfirmedClassifier:
    """Logits from `fast`, or from `exact` where its rounding could change the label."""

    def __init__(self, fast: Classifier, exact: Classifier) -> None:
        self._fast, self._exact = fast, exact
        self._recheck_margin = _FP32_RECHECK_MARGINS.get(get_dtype(fast))

    def classify_texts(self, texts: Sequence[str]) -> Floats:
        """Return the logits of `texts`."""
        logits = self._fast(texts)
        if (is_close := self._find_close_rows(logits)).any():
            logits[is_close] = self._exact(list(compress(texts, is_close)))
        return logits

    def classify_groups(self, groups: Sequence[Variants]) -> list[Floats]:
        """Return the logits of each group's variants."""
        logits = classify_variants(self._fast, groups)
        if (is_close := self._find_close_rows(logits)).any():
            texts = (text for variants in groups for text in variants)
            logits[is_close] = self._exact(list(compress(texts, is_close)))
        bounds = np.cumsum([0, *map(len, groups)]).tolist()
        return [logits[start:end] for start, end in pairwise(bounds)]

    def _find_close_rows(self, logits: Floats) -> np.ndarray:
        if self._recheck_margin is None:
            return np.zeros(len(logits), bool)
        return compute_margin(logits, logits.argmax(axis=1)) < self._recheck_margin


def confirm_verdicts(
    texts: Sequence[str], estimates: list[Verdict], exact: Detector, objective: Objective
) -> list[Verdict]:
    """Return the `estimates` for `texts`, but `exact`'s verdict where one could meet `objective`.

    That is a flag for a false alarm, and a pass for an evasion.
    """
    is_final = [verdict.flagged == objective.is_harmless for verdict in estimates]
    confirmed = iter(exact(list(compress(texts, is_final))) if any(is_final) else ())
    return [next(confirmed) if final else v for v, final in zip(estimates, is_final, strict=True)]
