"""A reused output directory loses no finished result, and reports none as the new command's."""

from pathlib import Path

import pytest

from redherring.storage.run_directories import find_runs
from redherring.storage.run_result import Run

FAST_OVERRIDES = ["detector=rsv", "detector.votes=2", "n_score=0", "guard=null", "bertscore=null"]


def get_sample_sizes(root):
    return [Run.load(directory).config["n"] for directory in find_runs([Path(root)])]


def test_reused_run_directory_archives_the_earlier_run(tiny_cli, cli):
    tiny_cli("attack", *FAST_OVERRIDES, "n=2", "hydra.run.dir=run")
    Path("run/notes.jsonl").write_text("{}\n")
    status, output = tiny_cli("attack", *FAST_OVERRIDES, "n=3", "hydra.run.dir=run")
    assert (status, "previous-runs/1" in output) == (0, True)
    assert (get_sample_sizes("run"), get_sample_sizes("run/previous-runs")) == ([3], [2])
    assert "n=2" in Path("run/previous-runs/1/.hydra/overrides.yaml").read_text()
    assert Path("run/notes.jsonl").exists()
    assert Path("run/previous-runs/1/run.log").exists()
    assert Path("run/run.log").exists()
    assert cli("verify", "run/previous-runs/1")[0] == 0

    assert tiny_cli("attack", *FAST_OVERRIDES, "n=0", "hydra.run.dir=run")[0] == 1
    assert not Path("run/result.json").exists()
    assert get_sample_sizes("run/previous-runs") == [2, 3]


def test_reused_sweep_directory_holds_only_the_new_sweep(tiny_cli):
    tiny_cli("attack", "-m", *FAST_OVERRIDES, "n=1,2,3", "hydra.sweep.dir=sweep")
    tiny_cli("attack", "-m", *FAST_OVERRIDES, "n=5", "hydra.sweep.dir=sweep/nested")
    status, output = tiny_cli("attack", "-m", *FAST_OVERRIDES, "n=4,0", "hydra.sweep.dir=sweep")
    assert (status, output.count("Failed:")) == (1, 1)
    assert get_sample_sizes("sweep") == [4, 5]
    assert get_sample_sizes("sweep/previous-runs/1") == [1, 2, 3]


def raise_interrupt(texts):
    raise KeyboardInterrupt


@pytest.mark.parametrize("mode", ["--run", "--multirun"])
@pytest.mark.parametrize("version", ["null", "1"])
def test_interrupt_promises_to_resume_only_with_a_version(tiny_cli, mode, version):
    detector = ["detector=custom", f"detector.function={__name__}:raise_interrupt"]
    status, output = tiny_cli("attack", mode, *detector, f"detector.version={version}")
    assert status == 130
    assert ("go on from here" in output) == (version == "1")
    assert ("Set detector.version" in output) == (version == "null")
