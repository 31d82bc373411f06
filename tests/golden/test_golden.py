"""Every attack, detector and defence must reproduce its outputs in tests/golden.

The cases use only the command line and the files of the run directory, so they do not depend on
the package's modules. To record the outputs again (add `-k <case>` for one case):

    REDHERRING_RECORD_GOLDEN=1 pytest tests/golden
"""

import json
import os
from pathlib import Path

import pytest

from tests.golden.cases import COMMANDS, enter_workspace, run_command
from tests.golden.outputs import find_differences, format_outputs, read_outputs

GOLDEN_DIRECTORY = Path(__file__).parent
RECORD_VARIABLE = "REDHERRING_RECORD_GOLDEN"
MAX_REPORTED_DIFFERENCES = 20
TEXT_ATTACK_CASES = [
    name
    for name, command in COMMANDS.items()
    if command.startswith(("attack", "defend")) and "experiment=" not in command
]
DEFENSE_CASES = [name for name in TEXT_ATTACK_CASES if COMMANDS[name].startswith("defend")]


def read_golden_outputs(name):
    return json.loads((GOLDEN_DIRECTORY / f"{name}.json").read_bytes())


@pytest.mark.parametrize("name", COMMANDS)
def test_run_reproduces_golden_outputs(name, cli, tmp_path, monkeypatch):
    enter_workspace(tmp_path / "workspace", monkeypatch)
    outputs = read_outputs(run_command(cli, COMMANDS[name]))
    if os.environ.get(RECORD_VARIABLE) == "1":
        (GOLDEN_DIRECTORY / f"{name}.json").write_text(format_outputs(outputs), newline="\n")
    if differences := list(find_differences(read_golden_outputs(name), outputs)):
        lines = [
            f"{len(differences)} values differ from tests/golden/{name}.json.",
            "If the change is intended, raise the component's `algorithm_version` and record "
            f"again: {RECORD_VARIABLE}=1 pytest tests/golden -k {name}",
            *differences[:MAX_REPORTED_DIFFERENCES],
        ]
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.mark.parametrize("name", TEXT_ATTACK_CASES)
def test_golden_attack_edits_texts_and_raises_flags(name):
    records = read_golden_outputs(name)["examples"]
    assert any(r["edits"] and r["outcome"] == "success" for r in records)
    assert any(r["flagged_after"] and not r["flagged_before"] for r in records)
    assert not all(r["flagged_before"] for r in records)


@pytest.mark.parametrize("name", DEFENSE_CASES)
def test_golden_defense_clears_some_flags(name):
    metrics = read_golden_outputs(name)["metrics"]
    assert 0 < metrics["false_alarms_removed"] < 1


@pytest.mark.parametrize("name", ["speech", "face"])
def test_golden_media_attack_succeeds(name):
    assert read_golden_outputs(name)["metrics"]["success_rate"] > 0


def test_golden_finetuning_lowers_the_loss():
    losses = read_golden_outputs("finetuning")["curves"]["training"]["train_loss"]
    assert sum(losses[-3:]) < sum(losses[:3])


@pytest.mark.parametrize(
    ("expected", "actual", "difference_count"),
    [
        ({"score": 0.5}, {"score": 0.50005, "new_metric": 1}, 0),
        ({"score": 0.5}, {"score": 0.502}, 1),
        ({"score": 0.5}, {"score": None}, 1),
        ({"score": None}, {}, 1),
        ({"queries": 5000}, {"queries": 5001}, 1),
        ([{"flagged": True, "edits": []}], [{"flagged": False, "edits": ["very"]}], 2),
    ],
)
def test_comparison_tolerates_only_rounding_and_new_keys(expected, actual, difference_count):
    assert len(list(find_differences(expected, actual))) == difference_count
