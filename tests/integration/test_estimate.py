import re
import time

from redherring.deployment.classifier_sources import CustomClassifier
from redherring.tasks.text.estimate import announce_cost
from redherring.tasks.text.setup import prepare_run
from tests.stored.callables import compute_vowel_probabilities


def test_long_run_logs_an_estimate(tiny_cli, monkeypatch):
    assert "Estimate" not in tiny_cli("attack")[1]
    monkeypatch.setattr("redherring.tasks.text.estimate.MIN_ANNOUNCED_WORDS", 1000)
    assert re.search(r"up to \d+ seconds to attack", tiny_cli("attack")[1])


def test_estimate_omits_real_attacks_that_the_detector_does_not_need(tiny_cli, monkeypatch):
    monkeypatch.setattr("redherring.tasks.text.estimate.MIN_ANNOUNCED_WORDS", 10_000)
    arguments = ("attack", "detector=fgws", "detector.neighbours=0", "n=1", "n_score=0")
    assert "Estimate" in tiny_cli(*arguments)[1]
    assert "Estimate" not in tiny_cli(*arguments, "detector.variant=paper")[1]


def test_estimate_omits_real_attacks_that_the_defense_does_not_need(tiny_cli, monkeypatch):
    monkeypatch.setattr("redherring.tasks.text.estimate.MIN_ANNOUNCED_WORDS", 10_000)
    arguments = (
        "defend",
        "detector=fgws",
        "detector.neighbours=0",
        "detector.variant=paper",
        "n=2",
    )
    assert "Estimate" in tiny_cli(*arguments)[1]
    status, output = tiny_cli(*arguments, "defense.confidence=0.9")
    assert (status, "Estimate" in output) == (0, False)


def test_slow_callable_is_announced_even_on_short_texts(experiment, capsys):
    def classify_slowly(texts):
        time.sleep(0.03 * len(texts))
        return compute_vowel_probabilities(texts)

    for function, is_announced in ((compute_vowel_probabilities, False), (classify_slowly, True)):
        announce_cost(
            prepare_run(experiment(classifier=CustomClassifier(function=function), n=100))
        )
        assert ("minutes to attack" in capsys.readouterr().err) == is_announced
