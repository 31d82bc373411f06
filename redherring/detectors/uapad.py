"""UAPAD (Gao et al. 2023): flag texts whose label a universal embedding perturbation flips."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redherring.core import progress
from redherring.core.errors import require, require_count
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import compute_margin, probabilities
from redherring.core.types import Classifier, Detector, Floats, State, Verdict, verdicts
from redherring.models.capabilities import WhiteBoxClassifier, require_white_box

_INITIAL_STEP_SIZE = 0.05
_VECTOR_NORM = 0.2
_BATCH_SIZE = 8
_WEIGHT_GRID = [step / 10 for step in range(1, 21)]
_MAX_GRID_EXTENSIONS = 12
_GRID_EXTENSION_FACTOR = 1.5


@dataclass(frozen=True, kw_only=True)
class UAPAD(DetectorRecipe):
    """Unlike the original, each class's vector is learned by targeted steps on the fit part."""

    algorithm_version = 1

    name: str = "uapad"
    steps: int = 300
    weight: float | None = None
    """Scales the vectors. None selects the weight with the best accuracy on the fit part."""
    is_white_box = True

    def __post_init__(self) -> None:
        require_count("detector.steps", self.steps)
        require(self.weight is None or self.weight > 0, "detector.weight must be above 0.")

    @property
    def learns_from_real_attacks(self) -> bool:
        return self.weight is None

    def fit(self, evidence: Evidence) -> State:
        classifier = require_white_box(evidence.classifier, "UAPAD")
        if self.weight is not None:
            vectors = self._learn_vectors(classifier, evidence)
            return {"weight": self.weight, "vectors": vectors.tolist()}
        clean, attacked = evidence.real_attacks()  # first, as it raises if there are too few
        vectors = self._learn_vectors(classifier, evidence)
        weight = _search_weight(classifier, vectors, clean, attacked)
        return {"weight": weight, "vectors": vectors.tolist()}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        model = require_white_box(classifier, "UAPAD")
        shifts = state["weight"] * np.array(state["vectors"])

        def detect(texts: Sequence[str]) -> list[Verdict]:
            scores = _compute_scores(model, shifts, texts)
            return verdicts(scores > 0, scores)

        return detect

    def _learn_vectors(self, classifier: WhiteBoxClassifier, evidence: Evidence) -> Floats:
        """Return one embedding shift per class, which raises its probability on other texts."""
        rng, classes = random.Random(evidence.seed), range(len(classifier.classes))
        texts = sorted(evidence.clean, key=len)
        predicted = classifier(texts).argmax(axis=1)
        vectors: Floats = np.zeros((len(classes), classifier.embedding_size))
        with progress.show_progress("Learning UAPAD's vectors", self.steps) as bar:
            for step in range(self.steps):
                # Consecutive texts have similar lengths, which minimizes padding.
                start = rng.randrange(max(1, len(texts) - _BATCH_SIZE + 1))
                batch = slice(start, start + _BATCH_SIZE)
                targets = [rng.choice([c for c in classes if c != p]) for p in predicted[batch]]
                gradients = classifier.compute_shift_gradients(
                    texts[batch], vectors[targets], targets
                )
                class_gradients = np.zeros_like(vectors)
                np.add.at(class_gradients, targets, _normalize_rows(gradients))
                step_size = _INITIAL_STEP_SIZE * (1 - step / self.steps)
                vectors = _VECTOR_NORM * _normalize_rows(
                    vectors - step_size * _normalize_rows(class_gradients)
                )
                bar.update(1)
        return vectors


def _compute_scores(classifier: WhiteBoxClassifier, shifts: Floats, texts: Sequence[str]) -> Floats:
    """Return minus the predicted class's probability margin, with its shift subtracted."""
    logits = classifier(texts)
    predicted = logits.argmax(axis=1)
    for label in np.unique(predicted):
        rows = np.flatnonzero(predicted == label).tolist()
        logits[rows] = classifier.classify_shifted([texts[row] for row in rows], -shifts[label])
    return -compute_margin(probabilities(logits), predicted)


def _search_weight(
    classifier: WhiteBoxClassifier, vectors: Floats, clean: list[str], attacked: list[str]
) -> float:
    """Return the weight of `vectors` that best separates `attacked` from `clean` texts."""
    is_attack = np.arange(len(clean) + len(attacked)) >= len(clean)

    def compute_accuracy(weight: float) -> float:
        bar.update(1)
        flags = _compute_scores(classifier, weight * vectors, clean + attacked) > 0
        return float(np.mean(flags == is_attack))

    with progress.show_progress("Choosing UAPAD's weight", len(_WEIGHT_GRID)) as bar:
        accuracies = {weight: compute_accuracy(weight) for weight in _WEIGHT_GRID}
        for _ in range(_MAX_GRID_EXTENSIONS):
            # An endpoint that ties with the maximum is extended too: it may lie on a plateau.
            best_accuracy, low, high = max(accuracies.values()), min(accuracies), max(accuracies)
            extensions = {low: low / _GRID_EXTENSION_FACTOR, high: high * _GRID_EXTENSION_FACTOR}
            weights = [new for end, new in extensions.items() if accuracies[end] == best_accuracy]
            bar.total += len(weights)
            accuracies |= {weight: compute_accuracy(weight) for weight in weights}
    return max(accuracies, key=accuracies.__getitem__)


def _normalize_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
