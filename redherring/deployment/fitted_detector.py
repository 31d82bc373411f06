"""A fitted detector with its defence, and its conversion to and from detector.json."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from redherring.core.recipes import MODEL_DIRECTORY_KEY, Defense, DetectorRecipe, Undefended
from redherring.core.types import Classifier, Detector, Estimator, State
from redherring.deployment.stored_components import (
    is_built_in,
    restore_component,
    serialize_component,
)
from redherring.models.state_models import holds_model
from redherring.storage.run_directories import DETECTOR_FILE
from redherring.storage.schemas import StoredClassifier, StoredComponent, StoredDetector

DEFENSE_MODEL_DIRECTORY = "defense_model"
DETECTOR_MODEL_DIRECTORY = "detector"
"""In an export, it has a copy of what each of the detector's settings names, under that name."""


@dataclass(frozen=True)
class FittedDetector:
    recipe: DetectorRecipe
    state: State
    defense: Defense | None = None
    defense_state: State = field(default_factory=dict)
    earlier_states: tuple[State, ...] = ()
    """The defence's state after each round but the last."""

    @property
    def depends_on_seed(self) -> bool:
        """Whether the verdicts may depend on the `seed` that `load` receives."""
        return any(part.depends_on_seed for part in (self.recipe, self.defense) if part)

    @property
    def is_self_contained(self) -> bool:
        """Whether it can be restored without the user's code or URL."""
        return all(is_built_in(part) for part in (self.recipe, self.defense) if part)

    def load(self, classifier: Classifier, seed: int, is_reference: bool = False) -> Detector:
        """Return the detector for `classifier` and `seed`, with its defence if it has one.

        If `is_reference`, a detector's own model runs without any optimization.
        """
        merged = self.merge_defense()
        return merged.apply_defense(merged.load_undefended(classifier, seed, is_reference))

    def apply_defense(self, undefended: Undefended) -> Detector:
        """Return the loaded detector of `undefended`, with the defence if there is one."""
        if self.defense is None:
            return undefended.detect
        return self.defense.load(self.defense_state, undefended)

    def merge_defense(self) -> FittedDetector:
        """Return the detector that the defence replaces this one with, or else this one."""
        recipe = self.defense and self.defense.replace_detector(self.defense_state, self.recipe)
        return FittedDetector(recipe, {}) if recipe else self

    def load_estimator(self, classifier: Classifier) -> Estimator | None:
        """Return the estimator for `classifier`, unless the recipe or the defence has none."""
        # A subclass that changes `load` alone would inherit an estimate of another detector.
        if any("load_estimator" not in vars(type(c)) for c in (self.recipe, self.defense) if c):
            return None
        if self.defense is None:
            return self.recipe.load_estimator(self.state, classifier)
        return self.defense.load_estimator(self.defense_state, self.recipe, classifier)

    def load_undefended(
        self, classifier: Classifier, seed: int, is_reference: bool = False
    ) -> Undefended:
        """Return the detector for `classifier` and `seed`, as a defence receives it."""
        load = self.recipe.load_reference if is_reference else self.recipe.load
        return Undefended(self.recipe, load(self.state, classifier, seed), classifier, seed)

    def without_defense(self) -> FittedDetector:
        """Return a copy that has no defence."""
        return replace(self, defense=None, defense_state={}, earlier_states=())

    def add_round(self, defense: Defense, state: State) -> FittedDetector:
        """Return a copy after one more round, which fitted `defense` to `state`."""
        earlier_states = (*self.earlier_states, self.defense_state) if self.defense else ()
        return replace(self, defense=defense, defense_state=state, earlier_states=earlier_states)

    def list_rounds(self) -> list[FittedDetector]:
        """Return the detector after each round, by its number. Round 0 has no defence."""
        rounds = [self.without_defense()]
        if self.defense:
            for number, state in enumerate((*self.earlier_states, self.defense_state), 1):
                rounds.append(rounds[-1].add_round(self.defense.limit_rounds(number), state))
        return rounds

    def to_json(self, classifier: dict[str, Any], seed: int) -> dict[str, Any]:
        """Return the content of detector.json, with the description of `classifier` and `seed`."""
        return StoredDetector(
            classifier=StoredClassifier(**classifier),
            seed=seed,
            detector=serialize_component(self.recipe, self.state),
            defense=serialize_component(self.defense, self.defense_state) if self.defense else None,
            earlier_states=list(self.earlier_states),
        ).to_json()

    @classmethod
    def from_json(
        cls, content: dict[str, Any], run_directory: Path, detector: Any = None, defense: Any = None
    ) -> FittedDetector:
        """Return the detector whose detector.json in `run_directory` holds `content`.

        `detector` and `defense` name the user's code, as for `load_detector`.
        """
        stored = StoredDetector.from_json(content, run_directory / DETECTOR_FILE)
        entry = _prefer_exported_models(stored.detector, run_directory / DETECTOR_MODEL_DIRECTORY)
        recipe = restore_component("detector", entry, detector)
        if stored.defense is None:
            return cls(recipe, stored.detector.state)
        return cls(
            recipe,
            stored.detector.state,
            restore_component("defense", stored.defense, defense),
            _prefer_model_copy(stored.defense.state, run_directory / DEFENSE_MODEL_DIRECTORY),
            tuple(stored.earlier_states),
        )


def _prefer_exported_models(stored: StoredComponent, copy_directory: Path) -> StoredComponent:
    """Return `stored`, with each setting that has a copy in `copy_directory` naming that copy."""
    copies = {p.stem: str(p) for p in copy_directory.glob("*") if p.stem in stored.settings}
    return stored.model_copy(update={"settings": stored.settings | copies})


def _prefer_model_copy(state: State, copy_directory: Path) -> State:
    """Return the defence's `state`, naming `copy_directory` if that holds a copy of its model."""
    # A reused run directory may hold the copy of an earlier run.
    has_copy = MODEL_DIRECTORY_KEY in state and holds_model(copy_directory, state)
    return state | {MODEL_DIRECTORY_KEY: str(copy_directory)} if has_copy else state
