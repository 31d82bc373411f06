"""Robust Density Estimation (Yoo et al. 2022): flag hidden features of low density."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.covariance import MinCovDet
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

from redherring.core import progress
from redherring.core.errors import DataError, require, require_count, require_fraction
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import select_class_values, threshold_for
from redherring.core.types import Classifier, Detector, Floats, State, Verdict, verdicts
from redherring.models.capabilities import WhiteBoxClassifier, require_white_box

_MIN_TEXTS_PER_COMPONENT = 4  # in the smallest class, for a stable covariance estimate
_RIDGE = 1e-9


@dataclass(frozen=True, kw_only=True)
class RDE(DetectorRecipe):
    """The densities are fitted on training texts, and the threshold on the fit part."""

    algorithm_version = 1

    name: str = "rde"
    components: int = 100
    n_train: int = 1000
    max_fpr: float = 0.1
    is_white_box = True
    learns_from_real_attacks = False

    def __post_init__(self) -> None:
        require_count("detector.components", self.components)
        require_count("detector.n_train", self.n_train)
        require_fraction("detector.max_fpr", self.max_fpr)

    def fit(self, evidence: Evidence) -> State:
        classifier = require_white_box(evidence.classifier, "RDE")
        train = sorted(example.input for example in evidence.train)  # independent of file order
        order = np.random.default_rng(evidence.seed).permutation(len(train))
        texts = [train[index] for index in order[: self.n_train]]
        with progress.show_progress("Fitting RDE", 1) as bar:
            predicted = classifier(texts).argmax(axis=1)
            min_class_size = int(np.bincount(predicted, minlength=len(classifier.classes)).min())
            require(
                min_class_size >= _MIN_TEXTS_PER_COMPONENT,
                f"RDE found only {min_class_size} training texts of one class. "
                "Raise detector.n_train.",
                DataError,
            )
            components = min(self.components, min_class_size // _MIN_TEXTS_PER_COMPONENT)
            state = _fit_densities(
                classifier.compute_features(texts), predicted, components, evidence.seed
            )
            state["pooled_position"] = classifier.pooled_position
            clean_scores = _create_scorer(state, classifier)(evidence.clean)
            bar.update(1)
        return state | {"threshold": threshold_for(clean_scores, 1 - self.max_fpr)}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        model = require_white_box(classifier, "RDE")
        require(
            state["pooled_position"] == model.pooled_position,
            "This RDE detector was fitted on the hidden state of the first token, but the model "
            "classifies from the last. Repeat the run to refit it.",
            DataError,
        )
        compute_scores = _create_scorer(state, model)

        def detect(texts: Sequence[str]) -> list[Verdict]:
            scores = compute_scores(texts)
            return verdicts(scores > state["threshold"], scores)

        return detect


def _create_scorer(state: State, model: WhiteBoxClassifier) -> Callable[[Sequence[str]], Floats]:
    """Return a function from texts to their negative log density, up to a constant."""
    anchors, axes, means, precisions = (
        np.array(state[name]) for name in ("anchors", "axes", "means", "precisions")
    )
    log_determinants = -np.linalg.slogdet(precisions).logabsdet

    def compute_scores(texts: Sequence[str]) -> Floats:
        points = rbf_kernel(model.compute_features(texts), anchors, gamma=state["gamma"]) @ axes
        offsets = points[:, None] - means
        distances = np.einsum("tci,cij,tcj->tc", offsets, precisions, offsets)
        return select_class_values(distances + log_determinants, model(texts).argmax(axis=1)) / 2

    return compute_scores


def _fit_densities(features: Floats, predicted: np.ndarray, components: int, seed: int) -> State:
    anchors = features.astype(np.float64).round(5)
    gamma = 1 / anchors.shape[1]
    pca = KernelPCA(components, kernel="rbf", gamma=gamma, eigen_solver="dense").fit(anchors)
    # Centring the kernel only adds a constant to every point, which the means absorb.
    axes = pca.eigenvectors_ / np.sqrt(np.maximum(pca.eigenvalues_, _RIDGE))
    points = rbf_kernel(anchors, gamma=gamma) @ axes
    gaussians = [
        MinCovDet(random_state=seed).fit(points[predicted == label])
        for label in np.unique(predicted)
    ]
    ridge = _RIDGE * np.eye(components)
    return {
        "components": components,
        "gamma": gamma,
        "anchors": anchors.tolist(),
        "axes": axes.tolist(),
        "means": [gaussian.location_.tolist() for gaussian in gaussians],
        "precisions": [np.linalg.inv(g.covariance_ + ridge).tolist() for g in gaussians],
    }
