from pathlib import Path

import pytest

from redherring.core.errors import DataError
from redherring.storage.run_directories import find_runs, resolve_stored_file
from redherring.storage.run_result import Run


def get_sample_sizes(root):
    return [Run.load(directory).config["n"] for directory in find_runs([Path(root)])]


def test_save_archives_another_run_with_its_model():
    Path("run/classifier").mkdir(parents=True)
    Path("run/classifier/config.json").write_text("{}")
    first, second = Run("train", {}, config={"n": 1}), Run("attack", {}, config={"n": 2})
    for run in (first, second, second):
        run.save(Path("run"))
    assert (get_sample_sizes("run"), get_sample_sizes("run/previous-runs")) == ([2], [1])
    assert len(list(Path("run").rglob("classifier/config.json"))) == 2


def test_find_runs_skips_other_programs_but_not_damaged_runs():
    Run("attack", {}, config={"n": 1}).save(Path("run"))
    Path("other").mkdir()
    Path("other/result.json").write_text('{"accuracy": 1}')
    assert get_sample_sizes(".") == [1]
    Path("run/result.json").write_text("")
    with pytest.raises(DataError, match="damaged"):
        get_sample_sizes(".")


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.jsonl", "run/a.jsonl"), ("media/a.png", "run/media/a.png"), ("../a.jsonl", "run/a.jsonl")],
)
def test_stored_file_is_always_inside_the_run_directory(name, expected):
    assert resolve_stored_file(Path("run"), name) == Path(expected)
