from redherring.metrics.statistics import Rate
from redherring.tasks.face.metrics import compute_metrics
from redherring.tasks.face.records import PersonRecord


def create_record(name, prediction_without_frame, **fields):
    """Return a dodging record, in which the patterned frame succeeds and the plain one fails."""
    predictions = {"bare": prediction_without_frame, "patterned": "other", "plain": name}
    seen = {frame: {"optimised": [value], "held_out": []} for frame, value in predictions.items()}
    item = {"id": 0, "name": name, "target": None, "frame_area": 0.1, "seen": seen}
    return PersonRecord.from_item(item | fields)


def test_ineligible_person_is_excluded_from_the_rate_over_people():
    records = [create_record("a", "a", eligible=True), create_record("b", "a", eligible=False)]
    measures = compute_metrics(records)
    assert measures["success_rate_people"] == Rate(1, 1)
    assert measures["plain_success_rate_people"] == Rate(0, 1)


def test_record_without_the_eligible_field_counts_as_in_release_0_1_0():
    records = [create_record("a", "a"), create_record("b", "a")]
    assert compute_metrics(records)["success_rate_people"] == Rate(1, 2)
