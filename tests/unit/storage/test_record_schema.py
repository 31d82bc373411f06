import json
from dataclasses import fields, replace
from pathlib import Path

import pytest

from redherring.core.edits import Edit, Edited
from redherring.core.errors import DataError
from redherring.core.objectives import FLIP
from redherring.core.records import Prediction, Record, UntestedReason
from redherring.storage.files import write_json_lines
from redherring.storage.record_schema import dump_record, read_records

RECORD = Record(
    id=7,
    label=1,
    edited=Edited("a good film", (Edit(2, "good", "fine"),)),
    before=Prediction(1, 0.9, False, 0.1),
    after=Prediction(0, 0.8, True, 0.7),
    objective=FLIP,
    context="A review:",
    truncated=True,
    ran_out=True,
    classifier_queries=5,
    detector_queries=3,
    bertscore=0.95,
    meaning_kept=False,
    untested_reason=UntestedReason.LANGUAGE,
    source_id="0042",
)


def test_stored_names_values_and_order_are_frozen():
    assert json.dumps(dump_record(RECORD)) == (
        '{"id": 7, "label": 1, "outcome": "untested", "text": "a good film", '
        '"perturbed": "a fine film", "edits": [{"start": 2, "old": "good", "new": "fine"}], '
        '"pred_before": 1, "pred_after": 0, "confidence_before": 0.9, "confidence_after": 0.8, '
        '"flagged_before": false, "flagged_after": true, "score_before": 0.1, "score_after": 0.7, '
        '"goal": "flip", "context": "A review:", "truncated": true, "ran_out": true, '
        '"classifier_queries": 5, "detector_queries": 3, "bertscore": 0.95, '
        '"meaning_kept": false, "untested_reason": "language", "has_error": false, '
        '"source_id": "0042"}'
    )


@pytest.mark.parametrize("text", ["a good film", "", "a\u2028b\r\n\0", "lone \ud800 surrogate"])
def test_every_field_survives_a_round_trip(text):
    record = replace(RECORD, edited=Edited(text, (Edit(0, "", text),)), has_error=True)
    assert all(getattr(record, field.name) != field.default for field in fields(Record))
    path = Path("table.jsonl")
    write_json_lines(path, [dump_record(record)])
    assert read_records(path, 1) == [record]


@pytest.mark.parametrize(
    ("record", "null_count"),
    [
        (RECORD.mark_as_error(), 8),
        (replace(RECORD, before=Prediction(score=0.1), after=Prediction(score=0.7)), 4),
    ],
)
def test_unmeasured_outputs_are_stored_as_null(record, null_count):
    row, path = dump_record(record), Path("table.jsonl")
    assert list(row.values()).count(None) == null_count
    write_json_lines(path, [row])
    assert read_records(path, 1) == [record]


def test_missing_verdict_is_refused_without_an_error():
    write_json_lines(Path("table.jsonl"), [dump_record(RECORD) | {"flagged_after": None}])
    with pytest.raises(DataError, match="flagged_after is None"):
        read_records(Path("table.jsonl"), 1)
