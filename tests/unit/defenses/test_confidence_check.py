import pytest
from scipy.special import expit

from redherring.core.errors import DataError
from redherring.core.recipes import Undefended
from redherring.core.types import Verdict
from redherring.defenses.confidence_check import ConfidenceCheck
from tests.support.stubs import build_evidence, create_linear_classifier

CLASSIFIER_WEIGHTS = {f"word{index}": index / 2 for index in range(1, 11)}
TEXTS_BY_CONFIDENCE = list(CLASSIFIER_WEIGHTS)


@pytest.fixture
def undefended():
    """Flag every text but the first two, with the score 0.7."""

    def detect(texts):
        return [Verdict(text not in TEXTS_BY_CONFIDENCE[:2], 0.7) for text in texts]

    return Undefended(None, detect, create_linear_classifier(CLASSIFIER_WEIGHTS), 0)


def test_threshold_retains_the_requested_fraction_of_catches(undefended):
    pairs = [("clean", text) for text in TEXTS_BY_CONFIDENCE]
    defense = ConfidenceCheck(keep=0.5)
    state = defense.fit(undefended, build_evidence(undefended.classifier, real_attacks=pairs), None)
    assert state == {"confidence": pytest.approx(expit(3))}
    verdicts = defense.load(state, undefended)(TEXTS_BY_CONFIDENCE)
    assert verdicts == [(2 <= index < 6, 0.7) for index in range(10)]


def test_fit_without_catches_names_the_setting(undefended):
    evidence = build_evidence(undefended.classifier, real_attacks=[("clean", "word1")] * 10)
    with pytest.raises(DataError, match=r"caught no real attack.*defense\.confidence"):
        ConfidenceCheck().fit(undefended, evidence, None)
