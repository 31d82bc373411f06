"""The code blocks of release 0.1.0's pages still run. Never edit the copies in released_docs."""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from redherring import api
from redherring.attacks.redherring import RedHerring
from redherring.storage.run_result import Run
from tests.conftest import ROOT, merge_overrides, start_process
from tests.support.doc_pages import (
    adapt_to_example_attack,
    assert_defense_removes_some_false_alarms,
    read_code_blocks,
    read_example_files,
)

RELEASED_DOCS = ROOT / "tests/released_docs"


def test_released_extending_page_runs_in_a_checkout(tiny_settings):
    page = RELEASED_DOCS / "extending.md"
    for directory in ("redherring", "conf"):
        shutil.copytree(ROOT / directory, directory)
    for path, content in read_example_files(page).items():
        Path(path).write_text(content)
    [arguments] = re.findall(r"python defend.py (.*)", page.read_text())
    overrides = merge_overrides(adapt_to_example_attack(tiny_settings), arguments.split())
    for command in (["defend", *overrides, "hydra.run.dir=run"], ["verify", "run"]):
        process = start_process(*command, PYTHONPATH=".")
        output, _ = process.communicate()
        assert process.returncode == 0, output
    assert_defense_removes_some_false_alarms(Run.load(Path("run")))


@pytest.mark.parametrize("directory", [RELEASED_DOCS, ROOT / "docs"], ids=["released", "current"])
def test_python_page_runs_on_tiny_models(
    directory, checkpoint, mask_model, lenient_guard, monkeypatch, capsys
):
    monkeypatch.setattr(api, "RedHerring", partial(RedHerring, mask_model=mask_model))
    monkeypatch.setattr(api, "MeaningGuard", lambda device: lenient_guard)
    [block] = read_code_blocks(directory / "python.md", "python")
    hub_id = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    namespace = {}
    exec(block.replace(hub_id, checkpoint()), namespace)
    frame = namespace["result"].to_frame()
    assert [f'"{text}"' in block for text in frame["text"]] == [True, True]
    assert frame["flagged_after"].tolist() == (frame["confidence_after"] < 0.98).tolist()
    assert capsys.readouterr().out == f"{namespace['result']!r}\n"
