from dataclasses import replace
from pathlib import Path

import pytest

from redherring import audit
from redherring.attacks.redherring import RedHerring
from redherring.core.edits import Edit, Edited
from redherring.detectors.rsv import RSV
from redherring.metrics import curves
from redherring.metrics.statistics import split_intervals
from redherring.metrics.text import Traffic, compute_metrics
from redherring.storage.run_result import Run


@pytest.fixture
def run_directory(tiny_cli):
    assert tiny_cli("defend", "hydra.run.dir=run")[0] == 0
    return Path("run")


def test_unmodified_run_verifies(cli, run_directory):
    status, output = cli("verify", run_directory)
    assert (status, "Verified" in output) == (0, True)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_message"),
    [
        ("result.json", '"overlap": ', '"overlap": 1', "overlap: stored"),
        ("examples.jsonl", '"perturbed": "', '"perturbed": "x', "edits do not lead"),
        (
            "examples.jsonl",
            '"outcome": "success"',
            '"outcome": "failed"',
            "outcome: stored 'failed'",
        ),
        ("replayed.jsonl", '"id": ', '"id": 99', "has changed"),
        ("examples.jsonl", '"label"', '"lable"', "damaged"),
    ],
)
def test_edited_file_fails_verification(cli, run_directory, name, old, new, expected_message):
    (run_directory / name).write_text((run_directory / name).read_text().replace(old, new, 1))
    status, output = cli("verify", run_directory)
    assert (status, expected_message in output) == (1, True)


@pytest.mark.parametrize(
    "modify_record",
    [
        lambda r: replace(r, after=r.after._replace(flagged=not r.after.flagged)),
        lambda r: replace(r, edited=Edited(r.edited.original, (Edit(0, "", "a dull mess "),))),
        lambda r: replace(r, bertscore=0.5),
        lambda r: replace(r, meaning_kept=not r.meaning_kept),
    ],
)
def test_modified_record_fails_despite_matching_metrics_and_checksums(
    cli, run_directory, modify_record
):
    run = Run.load(run_directory)
    run.examples[0] = modify_record(run.examples[0])
    metrics, run.intervals = split_intervals(compute_metrics(run.tables, Traffic()))
    run.metrics, run.curves = metrics, curves.compute_curves(run.tables)
    run.save(run_directory)
    status, output = cli("verify", run_directory)
    assert (status, f"examples, id {run.examples[0].id}" in output) == (1, True)


def test_pair_with_an_overflowing_first_sentence_is_truncated_and_verifies(
    cli, checkpoint, mask_model
):
    pairs = [("a fine cast " * 40, "but a slow plot"), ("a fine cast", "but a slow plot")]
    attack = RedHerring(mask_model=mask_model, budget=2)
    result = audit(pairs, checkpoint(), RSV(votes=1), attack=attack, guard=None, n_score=0)
    assert result.to_frame()["truncated"].tolist() == [True, False]
    result.save("run")
    assert cli("verify", "run")[0] == 0
