"""Files written by a release must open in every later one. See stored/write_fixtures.py."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import xgboost
import yaml

from redherring import load_detector
from redherring.models.classifier import load_classifier
from redherring.report.html import render_page
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run
from redherring.storage.schemas import TrainingLog
from redherring.tasks.verification import verify_run
from tests.conftest import ROOT, get_outcomes
from tests.stored import callables
from tests.stored.weights import restore_weights

STORED = ROOT / "tests/stored"
RELEASE = STORED / "release-0126a8a"
RUN_NAMES = sorted(path.name for path in RELEASE.glob("runs/*"))
DETECTOR_RUN_NAMES = sorted(path.parent.name for path in RELEASE.glob("runs/*/detector.json"))
USER_CODE = {
    "callable-logits": [callables.compute_vowel_logits],
    "callable-probabilities": [callables.compute_vowel_probabilities, callables.score_text_length],
    "python-audit": [callables.compute_vowel_logits, callables.score_text_length],
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """The working directory: a copy of the release's files, with their weights restored."""
    directory = shutil.copytree(RELEASE, tmp_path / "workspace")
    restore_weights(directory)
    monkeypatch.chdir(directory)
    return directory


def assert_stored_verdicts(run_directory, *user_code):
    run = Run.load(run_directory)
    records = [*run.examples, *run.tables.get("real_attacks", [])]
    verdicts = load_detector(run_directory, *user_code)([r.edited.text for r in records])
    assert records
    assert [verdict.flagged for verdict in verdicts] == [r.after.flagged for r in records]
    expected_scores = pytest.approx([r.after.score for r in records], rel=2e-3, abs=2e-3)
    assert [verdict.score for verdict in verdicts] == expected_scores


def test_first_format_1_run_opens_verifies_and_detects():
    run_directory = STORED / "format-1"
    assert verify_run(run_directory, callables.compute_vowel_logits).mismatches == []
    assert_stored_verdicts(run_directory, callables.compute_vowel_logits)
    assert "<mark>" in render_page([Run.load(run_directory)])


@pytest.mark.parametrize("name", RUN_NAMES)
def test_stored_run_opens_and_verifies(name):
    run_directory = Path("runs", name)
    stored_metrics = read_json(run_directory / "result.json")["metrics"]
    assert Run.load(run_directory).metrics.items() >= stored_metrics.items()
    verification = verify_run(run_directory, *USER_CODE.get(name, ()))
    assert verification.mismatches == []
    assert verification.record_count > 0


@pytest.mark.parametrize("name", DETECTOR_RUN_NAMES)
def test_stored_detector_keeps_its_verdicts(name):
    assert_stored_verdicts(Path("runs", name), *USER_CODE.get(name, ()))


@pytest.mark.parametrize(
    ("setting", "value", "field"),
    [("guard.min_entailment", 1.0, "meaning_kept"), ("bertscore.layer", 1, "bertscore")],
)
def test_verify_recomputes_with_stored_meaning_settings(setting, value, field):
    result_file, (group, key) = Path("runs/guided/result.json"), setting.split(".")
    result = read_json(result_file)
    result["config"][group][key] = value
    write_json(result_file, result)
    assert any(field in mismatch for mismatch in verify_run(result_file.parent).mismatches)


def test_report_renders_all_stored_runs(cli):
    status, output = cli("report", "runs", "--tables", "tables")
    assert status == 0, output
    assert len(Path("tables/results.csv").read_text().splitlines()) == len(RUN_NAMES) + 1


def test_stored_command_line_reproduces_its_run(cli, guard_settings, monkeypatch):
    state = read_json(Path("runs/wdr/detector.json"))["detector"]["state"]

    def load_stored_trees(_parameters, data, _tree_count):
        """XGBoost 3.5 draws other subsamples from a seed than the version that fitted these."""
        assert data.num_row() == state["fit_texts"]
        return xgboost.Booster(model_file=bytearray(json.dumps(state["trees"]), "utf-8"))

    monkeypatch.setattr(xgboost, "train", load_stored_trees)
    overrides = yaml.safe_load(Path("runs/wdr/.hydra/overrides.yaml").read_text())
    # The changelog's upgrade steps for the exact search and the meaning guard.
    overrides.append("experiment=exact")
    overrides = [override for override in overrides if not override.startswith("guard.")]
    overrides += (f"guard.{name}={value}" for name, value in guard_settings.items())
    status, output = cli("attack", *overrides, "tracking.enabled=false", "hydra.run.dir=rerun")
    assert status == 0, output
    assert get_outcomes("rerun") == get_outcomes("runs/wdr")


def test_stored_finetuned_models_load_without_the_cache():
    shutil.rmtree("cache")
    run_directory = Path("runs/finetuned-train")
    assert verify_run(run_directory).mismatches == []
    for name in ("classifier", "defense_model"):
        assert load_classifier(run_directory / name).classes == ("negative", "positive")
        assert TrainingLog.load(run_directory / name / "training.log").steps == 3


def test_stored_study_key_scores_a_sheet(cli):
    header, *rows = Path("study/sheet.csv").read_text(encoding="utf-8-sig").splitlines()
    answered_rows = [row + ("no" if "No attack" in row else "yes") for row in rows]
    Path("answers.csv").write_text("\n".join([header, *answered_rows]), encoding="utf-8")
    status, output = cli("study", "score", "study/key.json", "answers.csv")
    assert status == 0, output
    assert output.count("2 of 2") == 3


def test_stored_mlflow_run_opens_after_logging_another(cli, workspace):
    from mlflow import MlflowClient

    with closing(sqlite3.connect("mlflow.db")) as connection:
        dump = Path("mlflow.sql").read_text(encoding="utf-8")
        connection.executescript(dump.replace("/WORKSPACE", str(workspace)))
    status, output = cli("log", "runs/rsv")
    assert status == 0, output

    client = MlflowClient(f"sqlite:///{workspace}/mlflow.db")
    experiment_id = client.get_experiment_by_name("redherring").experiment_id
    stored_run, _ = client.search_runs([experiment_id], order_by=["start_time ASC"])
    expected_rate = Run.load(Path("runs/wdr")).metrics["success_rate"]
    assert stored_run.data.metrics["success_rate"] == expected_rate
    artifact = client.download_artifacts(stored_run.info.run_id, "examples.jsonl")
    assert Path(artifact).read_bytes() == Path("runs/wdr/examples.jsonl").read_bytes()


def test_defense_model_left_by_another_run_is_ignored():
    run_directory = Path("runs/second-opinion")
    shutil.copytree("models/classifier", run_directory / "defense_model")
    assert_stored_verdicts(run_directory)
