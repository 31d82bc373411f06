"""Fine-tunes a Hugging Face detector on its false alarms, together with the labelled rows."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from redherring.core.errors import DataError, require, require_count
from redherring.core.finetunable import CatchFloor, FinetunableDetector
from redherring.core.recipes import (
    HARD_NEGATIVES_KEY,
    Defense,
    DetectorRecipe,
    Evidence,
    Undefended,
)
from redherring.core.types import Detector, Example, State
from redherring.models.state_models import FINGERPRINT_KEY, describe_model, locate_state_model
from redherring.storage import cache
from redherring.training.cached_models import get_or_finetune_detector
from redherring.training.config import TrainingConfig

_MIN_ROW_COUNT = 5


@dataclass(frozen=True, kw_only=True)
class Finetune(Defense):
    algorithm_version = 2
    ignores_seed = True

    name: str = "finetune"
    n_train: int = 100
    """The most fit texts that are attacked. 0 trains on the labelled rows alone."""
    rounds: int = 2
    """Each round attacks the last round's model, and trains the original on all false alarms."""
    n_labelled: int = 1000
    """The most harmless rows to train on. Positives match those and the attacked texts."""
    learning_rate: float = 2e-5
    epochs: int = 2
    only_for = "huggingface"
    learns_from_attack = True
    needs_classifier = False

    def __post_init__(self) -> None:
        require_count("defense.n_train", self.n_train, minimum=0)
        require_count("defense.n_labelled", self.n_labelled, minimum=_MIN_ROW_COUNT)
        for setting in ("rounds", "epochs"):
            require_count(f"defense.{setting}", getattr(self, setting))
        require(self.learning_rate > 0, "defense.learning_rate must be positive, such as 2e-5.")

    @property
    def round_count(self) -> int:
        return self.rounds if self.n_train else 1

    def limit_rounds(self, round_count: int) -> Self:
        return replace(self, rounds=round_count)

    def fingerprint_sources(self) -> list[str]:
        return [str(cache.get_cache_root())]  # the state holds a path in the cache

    def fit(
        self, bare: Undefended, evidence: Evidence, attack: Callable[[int], list[str]]
    ) -> State:
        assert isinstance(bare.recipe, FinetunableDetector)
        originals = evidence.clean[: self.n_train]
        harmless, positives, held_out = _split_labelled_texts(evidence)
        hard_negatives = [text for text in attack(self.n_train) if text not in originals]
        # The classes are balanced, as far as there are positives.
        rng, count = random.Random(evidence.seed), min(self.n_labelled, len(positives))
        harmless = rng.sample(harmless, min(count, len(harmless)))
        positives = rng.sample(positives, min(len(harmless) + len(hard_negatives), len(positives)))
        examples = [
            Example(index, text, is_positive)
            for is_positive, texts in enumerate(([*harmless, *hard_negatives], positives))
            for index, text in enumerate(texts)
        ]
        device = str(evidence.classifier.device)
        model_directory = get_or_finetune_detector(
            bare.recipe.describe_head(device),
            examples,
            CatchFloor(held_out, len(bare.select_flagged(held_out))),
            TrainingConfig(float(self.learning_rate), self.epochs, max_steps=None),
            evidence.seed,
            device,
        )
        return {
            **describe_model(model_directory),
            "labelled_texts": len(harmless) + len(positives),
            "hard_negative_count": len(hard_negatives),
            HARD_NEGATIVES_KEY: hard_negatives,
        }

    def load(self, state: State, bare: Undefended) -> Detector:
        return self.replace_detector(state, bare.recipe).load({}, bare.classifier, bare.seed)

    def replace_detector(self, state: State, recipe: DetectorRecipe) -> DetectorRecipe:
        assert isinstance(recipe, FinetunableDetector)
        return recipe.replace_model(locate_state_model(state), state[FINGERPRINT_KEY])


def _split_labelled_texts(evidence: Evidence) -> tuple[list[str], list[str], list[str]]:
    """Return the harmless and the positive texts to train on, and the positives to hold out."""
    harmless = [*evidence.clean, *(example.input for example in evidence.train)]
    positives, held_out = list(evidence.train_positives), list(evidence.positives)
    if not (positives and held_out):
        texts = positives or held_out or evidence.real_attacks()[1]
        positives, held_out = texts[::2], texts[1::2]
    require(
        min(len(harmless), len(positives), len(held_out)) >= _MIN_ROW_COUNT,
        f"defense=finetune needs at least {_MIN_ROW_COUNT} each of harmless rows to train on, rows "
        f"with one of dataset.positive_labels to train on, and such rows to hold out. There are "
        f"{len(harmless)}, {len(positives)} and {len(held_out)}. Add rows, or set dataset.shares.",
        DataError,
    )
    return harmless, positives, held_out
