"""Runs one of TextAttack's recipes against the classifier. Requires the `textattack` extra."""

import io
import random
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

from redherring.core.edits import Edited, compute_edits, split_words
from redherring.core.errors import (
    ModelError,
    RedHerringError,
    require,
    require_choice,
)
from redherring.core.oracle import Oracle, OutOfBudget
from redherring.core.recipes import AttackContext, FlipAttack, Search
from redherring.core.scheduler import run_coroutine
from redherring.core.scores import probabilities
from redherring.core.types import Example
from redherring.data.network import choose_error_type
from redherring.lexicon.wordnet import register_nltk_data


@dataclass(frozen=True, kw_only=True)
class TextAttackRecipe(FlipAttack):
    algorithm_version = 1

    name: str = "textattack"
    recipe: str = "pwws"
    """A name that `textattack attack --recipe` takes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            find_spec("textattack"),
            "attack=textattack needs TextAttack. In the project directory, run: "
            "pip install '.[textattack]'",
        )

    def fingerprint_sources(self) -> list[str]:
        return [version("textattack")]

    def prepare_search(self, context: AttackContext) -> Search:
        register_nltk_data()
        with self._translate_errors():
            import textattack
            from textattack.attack_args import ATTACK_RECIPE_NAMES
            from textattack.constraints.pre_transformation import MaxWordIndexModification

            require_choice("attack.recipe", self.recipe, ATTACK_RECIPE_NAMES)
            class_name = ATTACK_RECIPE_NAMES[self.recipe].rpartition(".")[2]

            class OracleWrapper(textattack.models.wrappers.ModelWrapper):
                model = None
                oracle: Oracle

                def __call__(self, texts: list[str]) -> Any:
                    return probabilities(run_coroutine(self.oracle.classify(map(Edited, texts))))

            wrapper, window = OracleWrapper(), MaxWordIndexModification(0)
            attack = _build_offline(getattr(textattack.attack_recipes, class_name), wrapper)
            attack.pre_transformation_constraints.append(window)

        async def search(example: Example, oracle: Oracle) -> Edited:
            wrapper.oracle, window.max_length = oracle, len(oracle.words(split_words))
            # Recipes draw from the global generators, and cache the queries of earlier texts.
            random.seed(oracle.rng.random())
            np.random.seed(oracle.rng.getrandbits(32))  # noqa: NPY002
            attack.clear_cache()
            with suppress(OutOfBudget), self._translate_errors():
                result = attack.attack(example.text, example.label)
                return compute_edits(example.text, result.perturbed_result.attacked_text.text)
            return Edited(example.text)

        return search

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            with redirect_stderr(io.StringIO()):  # NLTK reports every download attempt
                yield
        except RedHerringError, OutOfBudget:
            raise
        except Exception as error:
            reason = " ".join(str(error).replace("*", "").split())[:300]
            error_type = choose_error_type(error, ModelError)
            raise error_type(
                f"TextAttack's recipe {self.recipe} cannot run ({type(error).__name__}: {reason}). "
                "Most recipes download data or models of their own, or need more packages: "
                "see docs/textattack.md."
            ) from error


def _build_offline(recipe_type: Any, wrapper: Any) -> Any:
    """Build TextAttack's attack on `wrapper` with `nltk.download` disabled.

    Its WordNet transformation calls that for multilingual data on every construction. The call
    fetches NLTK's index even if the data is installed, and neither library has an offline setting.
    """
    import nltk

    download, nltk.download = nltk.download, lambda _package: True
    try:
        return recipe_type.build(wrapper)
    finally:
        nltk.download = download
