from pathlib import Path

import pytest

from redherring.storage import migrations
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run
from redherring.storage.schemas import StoredDetector, TrainingLog
from tests.conftest import ROOT

RELEASE_RUNS = ROOT / "tests/stored/release-0126a8a/runs"
GLOVE_SEARCH = {"metric": "cosine", "queries": "all", "candidates": "all"}


def test_run_of_first_release_has_no_id_and_no_untested_text():
    run = Run.load(RELEASE_RUNS / "wdr")
    assert run.id is None
    assert {record.untested_reason for record in run.examples} == {None}
    assert {(record.has_error, record.source_id) for record in run.examples} == {(False, None)}


@pytest.mark.parametrize(("name", "expected"), [("random", True), ("redherring", None)])
def test_only_the_random_attack_of_first_release_is_a_control(name, expected):
    result = read_json(RELEASE_RUNS / "wdr" / "result.json")
    result["config"]["attack"]["name"] = name
    migrated = migrations.migrate_document("result", result, 1)
    assert migrated["config"]["attack"].get("is_control") is expected


@pytest.mark.parametrize("class_path", [None, "user_module:Subclass"])
@pytest.mark.parametrize(
    ("run_name", "added_fields"),
    [("fgws", {"glove_search": GLOVE_SEARCH}), ("rde", {"pooled_position": 0}), ("wdr", {})],
)
def test_detector_state_gains_only_its_missing_fields(run_name, added_fields, class_path):
    document = read_json(RELEASE_RUNS / run_name / "detector.json")
    state = document["detector"]["state"]
    document["detector"]["class"] = class_path or document["detector"]["class"]
    assert StoredDetector.from_json(document, "source").detector.state == state | added_fields

    state |= dict.fromkeys(added_fields, "stored value")
    assert StoredDetector.from_json(document, "source").detector.state == state


def test_migrations_run_in_order_from_the_stored_format(monkeypatch):
    monkeypatch.setitem(migrations.CURRENT_FORMATS, "training_log", 3)
    steps = {1: lambda log: log | {"steps": log["steps"] + 1}}
    steps[2] = lambda log: log | {"steps": log["steps"] * 10}
    for format_number, migration in steps.items():
        monkeypatch.setitem(migrations._MIGRATIONS, ("training_log", format_number), [migration])
    path = Path("training.log")
    for stored_format, expected_steps in ((1, 20), (2, 10), (3, 1)):
        write_json(path, {"format": stored_format, "steps": 1, "curves": {}})
        expected = {"format": 3, "steps": expected_steps, "curves": {}}
        assert TrainingLog.load(path).to_json() == expected
