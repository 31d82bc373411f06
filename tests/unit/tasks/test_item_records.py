import pytest

from redherring.core.errors import DataError
from redherring.storage.files import read_json_lines
from redherring.tasks.face.records import PersonRecord
from redherring.tasks.speech.records import parse_clip_record
from tests.conftest import ROOT


def read_released_item(modality):
    items = read_json_lines(ROOT / f"tests/stored/release-0126a8a/runs/{modality}/items.jsonl")
    return items[0]


@pytest.mark.parametrize(
    ("modality", "parse_record"), [("speech", parse_clip_record), ("face", PersonRecord.from_item)]
)
def test_released_item_round_trips(modality, parse_record):
    item = read_released_item(modality)
    assert parse_record(item).to_json() == item


def test_invalid_item_error_names_the_stored_field():
    with pytest.raises(DataError, match=r"items\.jsonl is damaged: heard_before is None"):
        parse_clip_record(read_released_item("speech") | {"heard_before": None})
