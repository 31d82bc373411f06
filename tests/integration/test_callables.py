"""Whole runs on a callable classifier."""

from pathlib import Path

from redherring.attacks.pwws import PWWS
from redherring.data.custom import ListData
from redherring.deployment.classifier_sources import CustomClassifier
from redherring.deployment.stored_classifier import load_stored_classifier
from redherring.detectors.custom import CustomDetector
from redherring.detectors.wdr import WDR
from redherring.tasks.text import commands
from tests.stored.callables import compute_vowel_logits, compute_vowel_probabilities
from tests.unit.models.test_callables import TEXTS


def never_flag(texts):
    return [False] * len(texts)


def test_callables_never_receive_more_than_batch_size_texts(experiment):
    classifier_batch_sizes, detector_batch_sizes = [], []

    def classify(texts):
        classifier_batch_sizes.append(len(texts))
        return compute_vowel_probabilities(texts)

    def detect(texts):
        detector_batch_sizes.append(len(texts))
        return never_flag(texts)

    detector = CustomDetector(function=detect, batch_size=3)
    for settings, expected_size in (({"batch_size": 5}, 5), ({}, 32)):
        classifier = CustomClassifier(function=classify, **settings)
        commands.run_attack(experiment(classifier=classifier, detector=detector, attack=PWWS()))
        assert max(classifier_batch_sizes) == expected_size
    assert max(detector_batch_sizes) == 3


def test_run_stored_without_callable_settings_has_no_window():
    stored = {
        "checkpoint": None,
        "fingerprint": None,
        "classes": ["a", "b"],
        "unknown_token": "[UNK]",
    }
    classifier = load_stored_classifier(stored, compute_vowel_logits, TEXTS, Path())
    assert classifier.get_window("x" * 100_000) == range(100_000)


def test_longest_text_gets_an_estimate_and_a_bounded_cost(experiment, capsys):
    text = ("a good movie of one long evening " * 4000)[:100_000]
    long_text_lengths = []

    def classify(texts):
        long_text_lengths.extend(len(text) for text in texts if len(text) > 1000)
        return compute_vowel_probabilities(texts)

    settings = experiment(
        dataset=ListData(texts=[text], fit_on="demo"),
        classifier=CustomClassifier(function=classify),
        detector=WDR(),
        n=1,
        n_score=1,
    )
    [record] = commands.run_attack(settings).examples
    assert "Estimate, for texts of 21,213 words" in capsys.readouterr().err
    assert record.truncated
    assert min(long_text_lengths) > 99_900  # the callable always receives the whole text
    assert len(long_text_lengths) < 6000  # without a window, one WDR query alone sends 21,214
