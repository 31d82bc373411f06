"""A user's callable as the classifier or the detector."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from redherring import RedHerringError
from redherring.core.scores import probabilities
from redherring.core.types import join_pair
from redherring.deployment.classifier_sources import CustomClassifier
from redherring.deployment.stored_classifier import load_stored_classifier

TEXTS = ["a", "bb", "cccc"]
LABELS = ["insult", "threat", "spam"]


def compute_logit(texts):
    return np.array([len(text) - 2.5 for text in texts])


def compute_score(texts):
    return expit(compute_logit(texts))


def compute_distribution(texts):
    return np.stack([1 - compute_score(texts), compute_score(texts)], axis=1)


def compute_label_logits(texts):
    return np.stack([compute_logit(texts) + offset for offset in (-3, 0, 2)], axis=1)


def compute_sigmoids(texts):
    return expit(compute_label_logits(texts))


def scale_to_percentages(function):
    return lambda texts: 100 * function(texts)


@pytest.mark.parametrize(
    ("function", "settings", "expected_classes"),
    [
        (compute_distribution, {}, ("0", "1")),
        (scale_to_percentages(compute_distribution), {"outputs": "percentages"}, ("0", "1")),
        (lambda texts: np.log(compute_distribution(texts)) + 7, {"outputs": "logits"}, ("0", "1")),
        (compute_score, {"outputs": "probabilities", "classes": ["ham", "spam"]}, ("ham", "spam")),
        (scale_to_percentages(compute_score), {"outputs": "percentages"}, ("0", "1")),
        (
            lambda texts: compute_logit(texts)[:, None],
            {"outputs": "logits", "classes": ["spam"]},
            ("not spam", "spam"),
        ),
        (
            compute_sigmoids,
            {"outputs": "probabilities", "classes": LABELS, "label": "threat"},
            ("not threat", "threat"),
        ),
        (
            compute_label_logits,
            {"outputs": "logits", "classes": LABELS, "label": 1},
            ("not threat", "threat"),
        ),
    ],
)
def test_each_output_format_gives_the_same_probabilities(function, settings, expected_classes):
    source = CustomClassifier(function=function, **settings)
    classifier = source.build_with_probe(TEXTS)
    stored = source.describe_model(classifier, "demo")
    for model in (classifier, load_stored_classifier(stored, function, TEXTS, Path())):
        assert model.classes == expected_classes
        assert probabilities(model(TEXTS)) == pytest.approx(compute_distribution(TEXTS))


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (compute_sigmoids, {}, r"sum to 1. Set classifier\.outputs .* classifier\.label"),
        (compute_label_logits, {}, r"classifier\.outputs"),
        (scale_to_percentages(compute_distribution), {}, r"classifier\.outputs"),
        (compute_score, {}, r"one number for each text. Set classifier\.outputs"),
        (compute_score, {"outputs": "sigmoid"}, r"classifier\.outputs cannot be 'sigmoid'"),
        (compute_logit, {"outputs": "probabilities"}, r"\[-1.5\], which is outside 0 to 1"),
        (compute_distribution, {"outputs": "percentages"}, "does not sum to 100"),
        (
            compute_sigmoids,
            {"outputs": "probabilities", "classes": LABELS},
            r"classifier\.label .*\['insult', 'threat', 'spam'\]",
        ),
        (
            compute_sigmoids,
            {"outputs": "probabilities", "classes": LABELS, "label": 3},
            "Choose from: insult, threat, spam",
        ),
        (compute_distribution, {"classes": LABELS}, "gave 2 numbers"),
        (compute_distribution, {"batch_size": 0}, r"classifier\.batch_size"),
    ],
)
def test_ambiguous_or_mismatched_outputs_are_refused(function, settings, message):
    with pytest.raises(RedHerringError, match=message):
        CustomClassifier(function=function, **settings).build_with_probe(TEXTS)


def test_rows_after_the_probe_are_validated():
    def classify(texts):
        return [[0.5, 0.9 if text == "late" else 0.5] for text in texts]

    with pytest.raises(RedHerringError, match=r"\[0.5, 0.9\], which does not sum to 1"):
        CustomClassifier(function=classify).build_with_probe(TEXTS)(["a", "late"])


def test_output_settings_change_the_cache_key():
    source = CustomClassifier(function=f"{__name__}:compute_sigmoids", outputs="logits", version=1)
    changes = [{}, {"label": 0}, {"label": 0, "outputs": "probabilities"}, {"window_size": 9}]
    assert (
        len({replace(source, **change).build_with_probe(TEXTS).fingerprint for change in changes})
        == 4
    )


def test_window_shrinks_as_the_text_grows():
    source = CustomClassifier(function=compute_distribution)
    classifier = source.build_with_probe(TEXTS)
    assert classifier.get_window("x" * 7071) == range(7071)
    assert classifier.get_window("x" * 100_000) == range(500)
    fixed = replace(source, window_size=4).build_with_probe(TEXTS)
    assert fixed.get_window(join_pair("abc", "long text")) == range(4, 8)
