import pytest
from hypothesis import given
from hypothesis import strategies as st

from redherring.core.edits import Edit, Edited
from redherring.core.objectives import FALSE_ALARM, FLIP
from redherring.core.records import Prediction, Record
from redherring.metrics.statistics import split_intervals
from redherring.metrics.text import Traffic, compute_metrics


def build_record(before, after, edit_count=1, objective=FALSE_ALARM, text="a text"):
    """`before` and `after` are (correct, flagged)."""
    predictions = (
        Prediction(int(correct), 0.9, flag, float(flag)) for correct, flag in (before, after)
    )
    return Record(0, 1, Edited(text, (Edit(0, "", "so "),) * edit_count), *predictions, objective)


def compute_values(traffic=None, **tables):
    return split_intervals(compute_metrics(tables, traffic or Traffic()))[0]


CORRECT, FLAGGED, WRONG, CAUGHT = (True, False), (True, True), (False, False), (False, True)
EXAMPLES = [
    build_record(CORRECT, FLAGGED, edit_count=1),
    build_record(CORRECT, FLAGGED, edit_count=5),
    build_record(CORRECT, CORRECT),
    build_record(FLAGGED, FLAGGED, edit_count=0),
    build_record(WRONG, FLAGGED),
    build_record(CORRECT, CORRECT, edit_count=0, text=" "),
]
REAL_ATTACKS = [
    build_record(CORRECT, after, objective=FLIP)
    for after in (CAUGHT, CAUGHT, CAUGHT, WRONG, CORRECT)
]


def test_false_alarm_metrics_on_a_worked_example():
    expected = {
        **{"n": 5, "skipped": 1, "eligible": 3, "successes": 2, "overlap": 4, "words_added": 3},
        **{"success_rate": 2 / 3, "success_rate_2_words": 1 / 3},
        **{"fpr_before": 0.2, "fpr_after": 0.8, "fpr_increase": 0.6},
        **{"classifier_acc_before": 0.8, "classifier_acc_after": 1.0},
        **{"tpr": 0.75, "detection_acc": 7 / 8, "auroc": 7 / 8},
    }
    actual = compute_values(examples=EXAMPLES, real_attacks=REAL_ATTACKS)
    assert {name: actual[name] for name in expected} == pytest.approx(expected)


def test_moderator_cost_on_a_worked_example():
    # Of 10,000 posts, 200 attacks give 150 flags, 500 RedHerring texts 400, the rest 1,860.
    actual = compute_values(Traffic(0.02, 0.05), examples=EXAMPLES, real_attacks=REAL_ATTACKS)
    assert actual["extra_false_flags_per_10k"] == pytest.approx(300)
    assert actual["queue_precision_before"] == pytest.approx(150 / (150 + 1960))
    assert actual["queue_precision_after"] == pytest.approx(150 / (150 + 400 + 1860))


def test_triage_error_is_the_mean_of_both_error_rates():
    replayed = [build_record(CORRECT, CORRECT), *EXAMPLES[1:]]
    missed = [build_record(CORRECT, WRONG, objective=FLIP), *REAL_ATTACKS[1:]]
    undefended = {"undefended": EXAMPLES, "undefended_real_attacks": REAL_ATTACKS}
    confident = {"confident_attacks": missed, "undefended_confident_attacks": REAL_ATTACKS}
    actual = compute_values(
        examples=EXAMPLES, replayed=replayed, real_attacks=missed, **undefended, **confident
    )
    assert actual["triage_error"] == pytest.approx((3 / 4 + 1 / 3) / 2)
    assert (actual["fpr_replayed"], actual["fpr_adaptive"]) == (0.6, 0.8)


def test_attacks_on_the_classifier_have_their_own_metrics():
    actual = compute_values(examples=REAL_ATTACKS)
    assert (actual["flip_rate"], actual["tpr"], actual["words_changed"]) == (0.8, 0.75, 1)
    assert not {"fpr_after", "success_rate"} & set(actual)


states = st.tuples(st.booleans(), st.booleans())


@given(
    st.lists(st.builds(build_record, states, states, st.integers(0, 4)), min_size=1), st.randoms()
)
def test_metrics_agree_with_each_other_in_any_order(records, rng):
    actual, intervals = split_intervals(compute_metrics({"examples": records}, Traffic()))
    assert actual["successes"] <= min(actual["eligible"], actual["overlap"])
    assert actual["successes"] == sum(r.outcome == "success" for r in records)
    assert actual["fpr_increase"] == pytest.approx(actual["fpr_after"] - actual["fpr_before"])
    assert all(0 <= low <= actual[name] <= high <= 1 for name, (low, high) in intervals.items())
    assert compute_values(examples=rng.sample(records, len(records))) == actual
