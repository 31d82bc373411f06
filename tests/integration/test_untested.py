from dataclasses import replace
from pathlib import Path

import pytest

from redherring import RedHerringError, audit
from redherring.attacks.guided import Guided
from redherring.attacks.pwws import PWWS
from redherring.attacks.random_words import RandomWords
from redherring.attacks.redherring import RedHerring
from redherring.core.objectives import FLIP
from redherring.lexicon.language import is_other_language
from redherring.report.headline import get_headline
from redherring.tasks.verification import verify_run
from tests.support import awkward, tiny
from tests.support.synthetic_runs import (
    ALREADY_FLAGGED,
    FAILED,
    GUARDED_SUCCESS,
    MISSED,
    UNTESTED,
    build_defend_run,
    build_run,
)

ENGLISH = "the food was good and the staff were kind"
NON_ENGLISH = [
    "Wir haben eine Stunde auf die Suppe gewartet.",
    "La chambre était propre mais très bruyante.",
    "El teléfono dejó de funcionar en una semana.",
    "房间很干净，但是太吵了。",
]


def classify_as_positive(texts):
    return [[0.2, 0.8]] * len(texts)


class EditDetector:
    """Flags every text that is not one of `originals`."""

    def __init__(self, originals):
        self.originals, self.edited_texts = originals, []

    def __call__(self, texts):
        self.edited_texts += [text for text in texts if text not in self.originals]
        return [text not in self.originals for text in texts]


def audit_texts(texts, attack, meaning_guard=None):
    detector = EditDetector(texts)
    settings = {"attack": attack, "guard": meaning_guard, "n_score": 0}
    return audit(texts, classify_as_positive, detector, **settings), detector


@pytest.mark.parametrize("text", NON_ENGLISH)
def test_other_languages_are_identified(text):
    assert is_other_language(text, "en")


def test_short_informal_and_edge_case_english_is_not_another_language():
    texts = ["Great film", "ok", "lol u comin 2nite?", "omg sooo bad smh", "@jose_q 10/10 #finde"]
    texts += [" ".join(f"rare{index}" for index in range(2000)), *(e.text for e in tiny.DEMO.eval)]
    texts += [text for text in awkward.TEXTS if text.isascii()]
    assert [text for text in texts if is_other_language(text, "en")] == []


@pytest.mark.parametrize("attack_class", [RedHerring, RandomWords, Guided])
def test_texts_in_another_language_are_untested_and_never_searched(
    attack_class, mask_model, lenient_guard
):
    attack = attack_class(mask_model=mask_model)
    result, detector = audit_texts([*NON_ENGLISH, ENGLISH], attack, lenient_guard)
    frame = result.to_frame()
    assert list(frame["outcome"]) == ["untested"] * 4 + ["success"]
    assert list(frame["untested_reason"])[:4] == ["language"] * 4
    assert all("kind" in text for text in detector.edited_texts)
    expected = {"n": 5, "untested": 4, "eligible": 1, "success_rate": 1, "fpr_after": 1}
    assert result.metrics.items() >= expected.items()
    result.save("run")
    assert verify_run(Path("run"), classify_as_positive, detector).mismatches == []


@pytest.mark.parametrize(("language", "outcome"), [(None, "success"), ("de", "untested")])
def test_attack_language_selects_the_searched_texts(mask_model, language, outcome):
    attack = RedHerring(mask_model=mask_model, language=language)
    result, _ = audit_texts([NON_ENGLISH[0], ENGLISH], attack)
    assert list(result.to_frame()["outcome"]) == ["success", outcome]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"language": "german"}, "attack.language cannot"),
        ({"language": "de", "guard": True}, "only English"),
    ],
)
def test_invalid_attack_language_is_rejected(mask_model, lenient_guard, settings, message):
    with pytest.raises(RedHerringError, match=message):
        audit_texts([ENGLISH], RedHerring(mask_model=mask_model, **settings), lenient_guard)


def test_text_with_no_candidate_under_the_meaning_guard_is_untested(mask_model, lenient_guard):
    strict_meaning_guard = replace(lenient_guard, threshold=1.0)
    result, detector = audit_texts([ENGLISH], Guided(mask_model=mask_model), strict_meaning_guard)
    [record] = result.run.examples
    assert (record.outcome, record.untested_reason) == ("untested", "no_candidate")
    assert detector.edited_texts == []
    assert result.metrics["success_rate_guarded"] is None
    assert "success_rate_guarded" not in result.intervals


def test_flip_attack_leaves_texts_without_candidates_untested():
    result, _ = audit_texts([ENGLISH, "?!", NON_ENGLISH[0]], PWWS())
    assert list(result.to_frame()["outcome"]) == ["failed", "untested", "untested"]
    assert result.intervals["flip_rate"][1] == pytest.approx(0.79, abs=0.01)  # 0 of 1


def test_budget_too_low_for_any_edit_is_out_of_budget_and_inconclusive():
    result, _ = audit_texts([ENGLISH], PWWS(budget=2))
    assert list(result.to_frame()["outcome"]) == ["out_of_budget"]
    assert "within attack.budget=2" in get_headline(result.run).text


@pytest.mark.parametrize("kind", ["false_alarm", "defend", "flip"])
def test_untested_texts_change_no_metric_measured_after_the_attack(kind):
    def build_run_with(untested):
        if kind == "flip":
            flips = [replace(record, objective=FLIP) for record in (FAILED, MISSED, *untested)]
            return build_run(flips)
        examples = [GUARDED_SUCCESS, FAILED, ALREADY_FLAGGED, *untested]
        return build_run(examples) if kind == "false_alarm" else build_defend_run(*[examples] * 3)

    untested_records = [replace(UNTESTED, bertscore=1.0, classifier_queries=9)] * 7
    expected, actual = build_run_with([]), build_run_with(untested_records)
    changed = {name for name in expected.metrics if expected.metrics[name] != actual.metrics[name]}
    assert {name.removeprefix("undefended_") for name in changed} <= {
        *("n", "untested", "fpr_before", "queue_precision_before", "queue_precision_after")
    }
    assert actual.metrics["untested"] == 7
    assert actual.curves == expected.curves
    headline_metric = get_headline(expected).metric
    assert actual.intervals[headline_metric] == expected.intervals[headline_metric]
