"""Lets a search estimate most of its queries: any result that could end it is computed exactly."""

from collections.abc import Sequence
from dataclasses import replace

from redherring.core.objectives import Objective
from redherring.core.oracle import OracleBackends
from redherring.core.types import Classifier, Detector, Estimator, Floats, Verdict
from redherring.core.variants import Variants
from redherring.models.capabilities import EstimatingClassifier
from redherring.tasks.text.mixed_precision import confirm_verdicts


def add_screening(
    backends: OracleBackends,
    classifier: Classifier,
    estimator: Estimator | None,
    detect: Detector,
    objective: Objective,
) -> OracleBackends:
    """Return `backends` with any `estimator` of `detect`, and any estimates of `classifier`.

    An estimated verdict that could meet `objective` is confirmed by `detect`.
    """
    if estimator:

        def screen_pairs(pairs: Sequence[tuple[str, str]]) -> list[Verdict]:
            texts = [text for _, text in pairs]
            return confirm_verdicts(texts, estimator(pairs), detect, objective)

        backends = replace(backends, screen=screen_pairs)
    if not isinstance(classifier, EstimatingClassifier):
        return backends

    def estimate_groups(groups: Sequence[Variants]) -> list[Floats]:
        return list(map(classifier.estimate_variants, groups))

    return replace(
        backends, estimate_variants=estimate_groups, can_estimate=classifier.can_estimate
    )
