"""Loads a run's detectors, so that a defended one reuses the undefended one's verdicts."""

from collections.abc import Iterator, Sequence

import numpy as np

from redherring.core.types import Classifier, Detector, Floats, Verdict, verdicts
from redherring.deployment.fitted_detector import FittedDetector
from redherring.models.capabilities import get_dtype
from redherring.models.logit_cache import LogitCache
from redherring.storage.keys import build_key


class DetectorLoader:
    """A search against the defended detector repeats most queries of the undefended search.

    One loader serves one classifier, in any precision.
    """

    def __init__(self) -> None:
        self._verdicts = LogitCache()

    def load_detector(self, fitted: FittedDetector, classifier: Classifier, seed: int) -> Detector:
        """As `fitted.load`. An external detector still receives every query."""
        if fitted.recipe.is_external:
            return fitted.load(classifier, seed)
        merged = fitted.merge_defense()
        undefended, bare = merged.load_undefended(classifier, seed), merged.without_defense()
        draws = seed if bare.depends_on_seed else None
        salt = hash((build_key(detector=bare, seed=draws), get_dtype(classifier)))

        def compute_rows(texts: Iterator[str]) -> Floats:
            return np.array(undefended.detect(list(texts)), float)

        def detect(texts: Sequence[str]) -> list[Verdict]:
            rows = self._verdicts.get_outputs(texts, compute_rows, salt).reshape(len(texts), 2)
            return verdicts(rows[:, 0] > 0, rows[:, 1])

        return merged.apply_defense(undefended._replace(detect=detect))
