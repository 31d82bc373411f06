"""AdvWDR (the paper's section 8): refit WDR with RedHerring texts labelled as harmless."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from redherring.core.errors import require, require_count
from redherring.core.recipes import Defense, DetectorRecipe, Evidence, Undefended
from redherring.core.types import Classifier, Detector, Estimator, State


@dataclass(frozen=True, kw_only=True)
class AdvWDR(Defense):
    algorithm_version = 1
    ignores_seed = True

    name: str = "adv_wdr"
    n_train: int = 100
    """The number of fit texts that are attacked."""
    rounds: int = 1
    """Each round attacks the last round's detector, and refits on all false alarms so far."""
    only_for = "wdr"
    learns_from_attack = True

    def __post_init__(self) -> None:
        require_count("defense.n_train", self.n_train)
        require_count("defense.rounds", self.rounds)

    @property
    def round_count(self) -> int:
        return self.rounds

    def limit_rounds(self, round_count: int) -> Self:
        return replace(self, rounds=round_count)

    def fit(
        self, bare: Undefended, evidence: Evidence, attack: Callable[[int], list[str]]
    ) -> State:
        require(
            self.n_train <= len(evidence.clean),
            f"defense.n_train is {self.n_train}, but there are {len(evidence.clean)} fit texts. "
            "Lower it, or raise n_fit.",
        )
        return bare.recipe.fit(replace(evidence, false_alarms=attack(self.n_train)))

    def load(self, state: State, bare: Undefended) -> Detector:
        return bare.recipe.load(state, bare.classifier, bare.seed)

    def load_estimator(
        self, state: State, recipe: DetectorRecipe, classifier: Classifier
    ) -> Estimator | None:
        return recipe.load_estimator(state, classifier)
