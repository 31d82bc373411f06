import shutil
from pathlib import Path

import pytest

from redherring.core.errors import DataError
from redherring.storage.run_result import Run
from tests.conftest import ROOT

RELEASE_RUNS = ROOT / "tests/stored/release-0126a8a/runs"


@pytest.mark.parametrize("name", ["adv-wdr", "fgws", "speech", "face"])
def test_saved_run_loads_unchanged(name):
    run = Run.load(RELEASE_RUNS / name)
    run.save(Path("copy"))
    assert Run.load(Path("copy")) == run
    assert run.tables or (run.items and run.media)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_message"),
    [
        ("rsv/examples.jsonl", '"label"', '"x"', "Line 1 of {} is damaged: label is missing"),
        ("rsv/examples.jsonl", "false_alarm", "x", "Line 1 of {} is damaged: goal is 'x'"),
        ("rsv/examples.jsonl", "\n", "\n\n{", "Line 3 of {} is damaged: it is not valid JSON"),
        ("face/items.jsonl", "\n", "\n7\n", "Line 2 of {} is damaged: it is not a JSON object"),
        ("rsv/detector.json", '"seed"', '"x"', "{} is damaged: seed is missing"),
        ("rsv/detector.json", '"format": 1', '"format": 2', "{} has format 2"),
        ("rsv/result.json", '"format": 1', '"format": 2', "{} has format 2"),
        ("rsv/real_attacks.jsonl", None, None, "Cannot read {}"),
        ("face/media/0-plain.png", None, None, "Cannot read {}"),
    ],
)
def test_damaged_run_names_the_file(name, old, new, expected_message):
    path = Path(name)
    run_directory = Path(shutil.copytree(RELEASE_RUNS / path.parts[0], path.parts[0]))
    path.write_text(path.read_text().replace(old, new, 1)) if old else path.unlink()
    with pytest.raises(DataError) as error:
        Run.load(run_directory)
    assert str(error.value).startswith(expected_message.format(path))
