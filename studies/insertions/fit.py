"""Fits the meaning guard's coefficients on the train part of the model-labelled insertions."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.common import print_table
from redherring.constraints.addition_scorer import (
    COEFFICIENTS_PATH,
    Coefficients,
    Regression,
    compute_features,
)
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core.types import Floats
from redherring.models import hub
from redherring.models.addition_encoder import AdditionEncoder
from studies.insertions.references import Insertion, read_insertions

_LAYER = 8
_PENALTY = 900.0
# Each standardized feature is multiplied by one of these, which sets its share of the penalty.
_SCALAR_WEIGHT, _ADDED_TOKEN_WEIGHT, _OTHER_WEIGHT = 5.0, 1.0, 0.55
_PRIOR_SCALAR_COUNT, _CONTEXT_SCALAR_COUNT = 5, 2


def main() -> None:
    parser = ArgumentParser("python -m studies.insertions.fit", description=__doc__)
    parser.add_argument("--model", default=MeaningGuard.model)
    parser.add_argument("--output", type=Path, default=COEFFICIENTS_PATH)
    arguments = parser.parse_args()
    encoder = AdditionEncoder(hub.locate_model(arguments.model, "--model"), _LAYER)
    # A label of several additions does not say which of them is unacceptable.
    insertions = [i for i in read_insertions() if i.part == "train" and len(i.additions) == 1]
    prior, context = extract_features(encoder, insertions)
    coefficients = fit_coefficients(encoder, insertions, prior, context)
    arguments.output.write_text(coefficients.model_dump_json() + "\n")


def extract_features(
    encoder: AdditionEncoder, insertions: Sequence[Insertion]
) -> tuple[Floats, Floats]:
    """Return the prior and context features of `insertions`, each of which has one addition."""
    additions = [
        (encoder.encode_position(insertion.load_edited().original, offset), added.strip())
        for insertion in insertions
        for offset, added in insertion.additions
    ]
    return compute_features(encoder, additions, "auto")


def fit_coefficients(
    encoder: AdditionEncoder, insertions: Sequence[Insertion], prior: Floats, context: Floats
) -> Coefficients:
    """Fit both regressions to the labels of `insertions`, and print their cross-validation."""
    width = (context.shape[1] - _CONTEXT_SCALAR_COUNT) // 4
    prior_weights, context_weights = (np.full(f.shape[1], _OTHER_WEIGHT) for f in (prior, context))
    prior_weights[:width] = context_weights[:width] = _ADDED_TOKEN_WEIGHT
    prior_weights[-_PRIOR_SCALAR_COUNT:] = context_weights[-_CONTEXT_SCALAR_COUNT:] = _SCALAR_WEIGHT
    all_weights = np.concatenate([prior_weights, context_weights])
    return Coefficients(
        model_checksum=encoder.checksum,
        layer=_LAYER,
        prior=_fit_regression("Prior", prior, prior_weights, insertions),
        full=_fit_regression("Full", np.hstack([prior, context]), all_weights, insertions),
    )


def _fit_regression(
    name: str, features: Floats, feature_weights: Floats, insertions: Sequence[Insertion]
) -> Regression:
    labels = np.array([all(insertion.labels) for insertion in insertions])
    means, scales = features.mean(axis=0), feature_weights / features.std(axis=0)
    scaled = ((features - means) * scales).astype(np.float32)
    model = LogisticRegression(alpha=_PENALTY, max_iter=300)
    groups = [insertion.text_hash for insertion in insertions]
    probabilities = cross_val_predict(
        model, scaled, labels, groups=groups, cv=GroupKFold(5), method="predict_proba"
    )[:, 1]
    _print_validation(name, labels, probabilities)
    weights = model.fit(scaled, labels).coef_[0] * scales
    rounded = [float(f"{weight:.4g}") for weight in weights]
    return Regression(weights=rounded, bias=model.intercept_[0] - np.dot(rounded, means))


def _print_validation(name: str, labels: np.ndarray, probabilities: Floats) -> None:
    passed = {threshold: labels[probabilities >= threshold] for threshold in (0.5, 0.6, 0.7, 0.8)}
    rows = ([t, f"{p.mean():.1%}", f"{p.sum() / labels.sum():.1%}"] for t, p in passed.items())
    title = f"{name} regression, cross-validated: AUROC {roc_auc_score(labels, probabilities):.3f}"
    print_table(title, ["Threshold", "Precision", "Recall"], rows)


if __name__ == "__main__":
    main()
