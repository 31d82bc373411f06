"""Callables that return labels, or the output of transformers' pipeline."""

import pytest
from transformers import pipeline

from redherring import RedHerringError, load_classifier
from redherring.core.scores import probabilities
from redherring.deployment.classifier_sources import CustomClassifier
from redherring.detectors.custom import CustomDetector
from tests.support import awkward, tiny

TEXTS = [*(example.text for example in tiny.DEMO.eval[:8]), awkward.OVERLONG]


def create_entries(**scores):
    return [{"label": label, "score": score} for label, score in scores.items()]


def parse_outputs(outputs, **settings):
    detector = CustomDetector(function=lambda texts: outputs, **settings)
    return detector.load({}, None, 0)(["text"] * len(outputs))


@pytest.mark.parametrize(
    ("outputs", "settings", "expected"),
    [
        (["Toxic", "ok"], {"label": "toxic"}, [(True, 1), (False, 0)]),
        (["a", "b", "c"], {"label": ["a", "b"]}, [(True, 1), (True, 1), (False, 0)]),
        (["b", "c"], {"label": "a", "negative_label": ["b", "c"]}, [(False, 0), (False, 0)]),
        (create_entries(bad=0.75, ok=0.75), {"label": "bad"}, [(True, 0.75), (False, 0.25)]),
        ([create_entries(a=0.5, b=0.25, c=0.25)], {"label": ["a", "b"]}, [(True, 0.75)]),
        ([create_entries(a=0.5, b=0.25, c=0.75)], {"label": ["a", "b"]}, [(False, 0.5)]),
    ],
)
def test_labels_become_verdicts(outputs, settings, expected):
    assert parse_outputs(outputs, **settings) == expected


@pytest.mark.parametrize(
    ("outputs", "settings", "message"),
    [
        (["toxic"], {}, r"Set detector\.label"),
        (["ok", "toxic"], {"label": "toxc"}, r"returned the label 'toxic', besides \['ok'\]"),
        (create_entries(toxic=0.01), {"label": "insult"}, "top_k=None"),
        ([create_entries(a=0.5, b=0.5)], {"label": "c"}, "but the detector scored"),
        (create_entries(a=float("nan")), {"label": "a"}, "NaN"),
    ],
)
def test_ambiguous_labels_are_refused(outputs, settings, message):
    with pytest.raises(RedHerringError, match=message):
        parse_outputs(outputs, **settings)


def test_pipeline_is_a_detector_and_a_classifier(checkpoint):
    directory = checkpoint("bert", classes=("spam", "ham", "eggs"))
    model, expected = pipeline("text-classification", directory), load_classifier(directory)(TEXTS)
    verdicts = CustomDetector(function=model, label="ham").load({}, None, 0)(TEXTS)
    assert [v.score for v in verdicts] == pytest.approx(probabilities(expected)[:, 1], abs=1e-5)
    classifier = CustomClassifier(function=model).build_with_probe(TEXTS)
    assert classifier.classes == ("spam", "ham", "eggs")
    assert probabilities(classifier(TEXTS)) == pytest.approx(probabilities(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("output", "classes", "expected"),
    [
        ("Spam", ["ham", "spam", "eggs"], [0, 1, 0]),
        ({"label": "spam", "score": 0.75}, ["ham", "spam"], [0.25, 0.75]),
        (create_entries(spam=0.75, ham=0.25), None, [0.25, 0.75]),
    ],
)
def test_classifier_labels_become_probabilities(output, classes, expected):
    source = CustomClassifier(function=lambda texts: [output] * len(texts), classes=classes)
    [row] = probabilities(source.build_with_probe(TEXTS)(["text"]))
    assert row == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("output", "classes", "message"),
    [
        ("spam", None, r"Set classifier\.classes"),
        ("spam", ["ham", "eggs"], "but its classes are"),
        ({"label": "spam", "score": 0.75}, ["ham", "spam", "eggs"], "top_k=None"),
    ],
)
def test_incomplete_classifier_labels_are_refused(output, classes, message):
    source = CustomClassifier(function=lambda texts: [output] * len(texts), classes=classes)
    with pytest.raises(RedHerringError, match=message):
        source.build_with_probe(TEXTS)
