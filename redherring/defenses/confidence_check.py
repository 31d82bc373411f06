"""Confidence Check (the paper's Appendix G): clear a flag when the classifier is confident."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from redherring.core.errors import DataError, require, require_fraction
from redherring.core.recipes import Defense, Evidence, Undefended
from redherring.core.scores import probabilities, threshold_for
from redherring.core.types import Detector, State, Verdict


@dataclass(frozen=True, kw_only=True)
class ConfidenceCheck(Defense):
    algorithm_version = 1
    ignores_seed = True

    name: str = "confidence_check"
    confidence: float | None = None
    """The paper's C. None selects the lowest that retains `keep` of the fit part's catches."""
    keep: float = 0.9

    def __post_init__(self) -> None:
        require_fraction("defense.keep", self.keep)
        if self.confidence is not None:
            require_fraction("defense.confidence", self.confidence)

    @property
    def learns_from_real_attacks(self) -> bool:
        return self.confidence is None

    def fit(
        self, bare: Undefended, evidence: Evidence, attack: Callable[[int], list[str]]
    ) -> State:
        if self.confidence is not None:
            return {"confidence": self.confidence}
        _, attacked = evidence.real_attacks()
        catches = bare.select_flagged(attacked)
        message = "The detector caught no real attack to fit C on. Set defense.confidence."
        require(catches, message, DataError)
        confidences = probabilities(bare.classifier(catches)).max(axis=1)
        return {"confidence": threshold_for(confidences, self.keep)}

    def load(self, state: State, bare: Undefended) -> Detector:
        def detect(texts: Sequence[str]) -> list[Verdict]:
            confidences = probabilities(bare.classifier(texts)).max(axis=1).tolist()
            return [
                Verdict(flagged and confidence <= state["confidence"], score)
                for (flagged, score), confidence in zip(
                    bare.detect(texts), confidences, strict=True
                )
            ]

        return detect
