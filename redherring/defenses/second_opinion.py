"""Second opinion: keep a flag only if a logistic regression on other evidence finds an attack.

Its features are the opinion of a model of another family, the change in the classifier's output
once likely synonym substitutions are reverted, and the expected number of those. The classifier's
confidence is not a feature, since an attacker can lower it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from redherring.core import progress
from redherring.core.edits import split_lowercase_words
from redherring.core.errors import require, require_fraction
from redherring.core.recipes import Defense, Evidence, Undefended
from redherring.core.scores import compute_log_odds
from redherring.core.types import Classifier, Detector, Floats, State, Verdict
from redherring.data.labels import align_labels
from redherring.data.splits import Labels
from redherring.lexicon.repair import apply_repairs, learn_repairs, learn_substitutes
from redherring.models import hub
from redherring.models.capabilities import get_checkpoint
from redherring.models.classifier import load_classifier
from redherring.models.state_models import FINGERPRINT_KEY, describe_model, locate_state_model
from redherring.storage import cache
from redherring.storage.files import read_json
from redherring.training.cached_models import check_labels, get_or_finetune_model
from redherring.training.config import TrainingConfig

_ABSENT_CLASS_LOGIT = -10.0  # for a class that the second model lacks
_WEIGHT_KEYS = ("second_weight", "repair_weight", "count_weight")
# What a state that release 0.1.0 stored lacks.
_RELEASE_0_1_DEFAULTS: State = {"substitutes": {}, "count_weight": 0.0, "min_probability": 0.5}


@dataclass(frozen=True, kw_only=True)
class SecondOpinion(Defense):
    algorithm_version = 2
    ignores_seed = True

    name: str = "second_opinion"
    checkpoint: str | None = None
    """A trained second classifier. It must not have seen the evaluation texts."""
    bases: Sequence[str] = ("FacebookAI/roberta-base", "google-bert/bert-base-uncased")
    """Without `checkpoint`, the first that is not of the classifier's family is fine-tuned."""
    learning_rate: float = 2e-5
    max_steps: int | None = 400
    min_probability: float = 0.6
    """A flag is kept if the probability of an attack is above this."""

    def __post_init__(self) -> None:
        require_fraction("defense.min_probability", self.min_probability)

    def fingerprint_sources(self) -> list[str]:
        # The state holds a path in the cache, so moving the cache must invalidate it.
        return [*map(hub.fingerprint_model, self._locate_models()), str(cache.get_cache_root())]

    def fit(
        self, bare: Undefended, evidence: Evidence, attack: Callable[[int], list[str]]
    ) -> State:
        originals, attacked = evidence.real_attacks()
        clean = list(dict.fromkeys([*originals, *evidence.clean]))
        confident = evidence.find_confident_attacks()
        train = [example.input for example in evidence.train]
        state = self._prepare_second_model(evidence) | {
            "repairs": learn_repairs(train),
            "substitutes": {word: p for word, (_, p) in learn_substitutes(train).items()},
            "min_probability": self.min_probability,
        }
        texts = [*clean, *attacked, *confident]
        with progress.show_progress("Fitting the second opinion", 1) as bar:
            features = self._compute_features(state, bare.classifier, texts)
            bar.update(1)
        is_attack = np.arange(len(texts)) >= len(clean)
        row_weights = _balance_rows(len(clean), len(attacked), len(confident))
        regression = LogisticRegression().fit(features, is_attack, row_weights)
        weights = dict(zip(_WEIGHT_KEYS, regression.coef_[0].tolist(), strict=True))
        weights["bias"] = regression.intercept_.item()
        # Rounded, so that the fitted state does not depend on batch composition.
        return state | {name: round(weight, 3) for name, weight in weights.items()}

    def load(self, state: State, bare: Undefended) -> Detector:
        state = _RELEASE_0_1_DEFAULTS | state
        weights = np.array([state[key] for key in _WEIGHT_KEYS])

        def detect(texts: Sequence[str]) -> list[Verdict]:
            verdicts = bare.detect(texts)
            if indices := [index for index, verdict in enumerate(verdicts) if verdict.flagged]:
                flagged_texts = [texts[index] for index in indices]
                features = self._compute_features(state, bare.classifier, flagged_texts)
                attack_probabilities = expit(features @ weights + state["bias"]).tolist()
                for index, probability in zip(indices, attack_probabilities, strict=True):
                    score = verdicts[index].score + probability
                    verdicts[index] = Verdict(probability > state["min_probability"], score)
            return verdicts

        return detect

    def _compute_features(
        self, state: State, classifier: Classifier, texts: Sequence[str]
    ) -> Floats:
        """Return a row for each of `texts`, with a column for each of `_WEIGHT_KEYS`."""
        logits = classifier(texts)
        labels = logits.argmax(axis=1)
        second_model = self._load_second_model(state, str(classifier.device))
        second_logits = np.full_like(logits, _ABSENT_CLASS_LOGIT)
        second_logits[:, state["classes"]] = second_model(texts)
        repaired_logits = classifier([apply_repairs(text, state["repairs"]) for text in texts])
        change = compute_log_odds(repaired_logits, labels) - compute_log_odds(logits, labels)
        counts = [
            sum(state["substitutes"].get(word, 0) for word in split_lowercase_words(text))
            for text in texts
        ]
        return np.stack([compute_log_odds(second_logits, labels), change, counts], axis=1)

    def _prepare_second_model(self, evidence: Evidence) -> State:
        """Locate or fine-tune the second model, and return the state that identifies it."""
        classifier = evidence.classifier
        if self.checkpoint:
            [model_directory] = self._locate_models()
            names = load_classifier(model_directory, device="cpu").classes
            classes = align_labels(Labels(names, in_model_order=True), classifier.classes)
        else:
            model_directory = self._finetune_second_model(evidence)
            classes = list(evidence.train_classes.values())
        state = describe_model(model_directory) | {"classes": classes}
        require(
            state[FINGERPRINT_KEY] != classifier.fingerprint,
            "defense.checkpoint is the classifier itself.",
        )
        return state

    def _finetune_second_model(self, evidence: Evidence) -> Path:
        checkpoint = get_checkpoint(evidence.classifier)
        family = _read_model_type(checkpoint.model_directory) if checkpoint else ""
        bases = [base for base in self._locate_models() if _read_model_type(base) != family]
        require(bases, f"defense.bases must hold a model of another family than {family}.")
        names, device = tuple(evidence.train_classes), str(evidence.classifier.device)
        check_labels(evidence.train, names, "defense")
        config = TrainingConfig(learning_rate=self.learning_rate, max_steps=self.max_steps)
        return get_or_finetune_model(bases[0], evidence.train, names, config, evidence.seed, device)

    def _locate_models(self) -> list[Path]:
        if self.checkpoint:
            return [hub.locate_model(self.checkpoint, "defense.checkpoint")]
        return [hub.locate_model(base, "defense.bases") for base in self.bases]

    def _load_second_model(self, state: State, device: str) -> Classifier:
        if (fingerprint := state[FINGERPRINT_KEY]) not in self._models_by_fingerprint:
            model = load_classifier(locate_state_model(state), device=device)
            self._models_by_fingerprint[fingerprint] = model
        return self._models_by_fingerprint[fingerprint]

    @cached_property
    def _models_by_fingerprint(self) -> dict[str, Classifier]:
        return {}


def _balance_rows(clean_count: int, ordinary_count: int, confident_count: int) -> Floats:
    """Return row weights that balance clean texts with attacks, and the two kinds of attack."""
    counts = np.array([clean_count, ordinary_count, confident_count])
    totals = np.array([1, 0.5, 0.5] if confident_count else [1, 1, 0]) * ordinary_count
    return np.repeat(totals / counts.clip(min=1), counts)


def _read_model_type(model_directory: Path) -> str:
    return read_json(model_directory / "config.json").get("model_type", "")
