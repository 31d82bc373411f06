"""What reaches MLflow, and where: texts, credentials, moved stores and concurrent jobs."""

import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Barrier

import psutil
import pytest
from mlflow import MlflowClient

from redherring import TransientError
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run
from redherring.tracking import run_logging
from tests.support.tracking import (
    STORED_RUNS,
    open_local_store,
    read_local_store,
    reserve_closed_port,
    save_run,
    search_runs,
)


@pytest.fixture(autouse=True)
def unset_experiment_name(monkeypatch):
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)


@pytest.fixture(scope="module")
def server_address(tmp_path_factory):
    """An MLflow server of our own, on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    command = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={address[1]}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
        server = psutil.Popen(
            [*command, "--host=127.0.0.1", "--backend-store-uri=sqlite:///server.db"],
            cwd=tmp_path_factory.mktemp("server"),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        wait_until_listening(address, server)
        yield f"127.0.0.1:{address[1]}"
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def wait_until_listening(address, server, timeout_seconds=180):
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline and server.poll() is None:
        with suppress(ConnectionRefusedError), socket.create_connection(address):
            return
        time.sleep(0.2)
    pytest.fail("The MLflow server did not start.")


@pytest.mark.parametrize("source", ["wdr", "speech"])
def test_log_texts_false_covers_params_and_result_file(source):
    run_directory = save_run("run", source, log_texts="off")  # as release 0.1.0 stored it
    result = read_json(run_directory / "result.json")
    result["config"]["attack"]["targets"] = ["private phrase"]
    result["details"] |= {
        "labels": {"private label": "positive"},
        "data": {"header": ["private header"], "column": "private column", "row_count": 7},
        "detector": {"example": "private example", "counts": {"private word": 1}, "cutoff": 0.25},
    }
    write_json(run_directory / "result.json", result)
    run_id, _ = run_logging.log_run(run_directory)
    params = open_local_store().get_run(run_id).data.params
    assert (params["used.data.row_count"], params["used.detector.cutoff"]) == ("7", "0.25")
    assert b"private " not in read_local_store()
    assert {path.suffix for path in Path("mlartifacts").rglob("*.*")} <= {".json", ".png"}
    assert not list(Path("mlartifacts").rglob("media"))


def test_logging_twice_gives_one_run(cli):
    save_run("first"), save_run("equal")
    assert cli("log", "first")[0] == 0
    Path("first").rename("renamed")
    for expected_count in (1, 2):
        status, output = cli("log", ".")
        assert (status, output.count("Already logged")) == (0, expected_count)
    assert len(search_runs(open_local_store())) == 2


def test_runs_are_linked_to_their_data_set_and_shared_models():
    sources = ("finetuned-train", "finetuned-attack", "wdr", "wdr")
    run_ids = [run_logging.log_run(save_run(f"run-{i}", s)).run_id for i, s in enumerate(sources)]
    client = open_local_store()
    inputs = [client.get_run(run_id).inputs for run_id in run_ids]
    train, attack, first, second = ({m.model_id for m in i.model_inputs} for i in inputs)
    assert (len(train), len(attack), len(first), first == second) == (2, 2, 1, True)
    [classifier] = map(client.get_logged_model, train & attack)
    assert (classifier.name, classifier.source_run_id) == ("distilbert demo", run_ids[0])
    datasets = [run_inputs.dataset_inputs[0].dataset for run_inputs in inputs]
    assert {dataset.name for dataset in datasets} == {"demo"}
    assert datasets[1].digest != datasets[2].digest == datasets[3].digest


def test_interrupted_upload_is_replaced(monkeypatch):
    run_directory = save_run("run")
    with monkeypatch.context() as patch, pytest.raises(TransientError, match="redherring log"):
        patch.setattr(MlflowClient, "log_table", None)
        run_logging.log_run(run_directory)
    run_logging.log_run(run_directory)
    assert [entry.info.status for entry in search_runs(open_local_store())] == ["FINISHED"]


def test_released_store_is_relocated_and_its_run_is_not_logged_again(tmp_path):
    shutil.copytree(STORED_RUNS.parent / "mlartifacts", "mlartifacts")
    with closing(sqlite3.connect("mlflow.db")) as connection:
        dump = (STORED_RUNS.parent / "mlflow.sql").read_text(encoding="utf-8")
        connection.executescript(dump.replace("/WORKSPACE", str(tmp_path / "old")))
    [run_id] = [path.name for path in Path("mlartifacts").iterdir()]
    assert run_logging.log_run(STORED_RUNS / "wdr") == (run_id, False)
    assert run_logging.log_run(STORED_RUNS / "rsv").is_new
    artifact = Path(open_local_store().download_artifacts(run_id, "examples.jsonl"))
    assert artifact.read_bytes() == (STORED_RUNS / "wdr/examples.jsonl").read_bytes()
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_moved_directory_keeps_its_artifacts_inside(cli, tmp_path, monkeypatch, relocate):
    old_directory, new_directory = tmp_path / "old é", tmp_path / "new é"
    old_directory.mkdir()
    monkeypatch.chdir(old_directory)
    run_id, _ = run_logging.log_run(save_run("first"))
    open_local_store().create_experiment("external", (tmp_path / "mlartifacts").as_uri())
    relocate(old_directory, new_directory)
    old_files = sorted(old_directory.rglob("*"))
    monkeypatch.chdir(new_directory)

    assert cli("report", ".")[0] == 0
    client = open_local_store()
    assert Path.from_uri(client.get_run(run_id).info.artifact_uri).is_relative_to(new_directory)
    artifact = Path(client.download_artifacts(run_id, "examples.jsonl"))
    assert artifact.read_bytes() == Path("first/examples.jsonl").read_bytes()
    run_logging.log_run(save_run("second"))
    run_logging.log_run(save_run("third", experiment="Default"))
    assert sorted(old_directory.rglob("*")) == old_files
    assert len(list(new_directory.glob("ml*/**/examples.jsonl"))) == 3
    [model] = client.search_logged_models([client.get_run(run_id).info.experiment_id])
    assert Path.from_uri(model.artifact_location).is_relative_to(new_directory)
    external_location = client.get_experiment_by_name("external").artifact_location
    assert external_location == (tmp_path / "mlartifacts").as_uri()


@pytest.mark.parametrize("userinfo", ["ann:hunter2", "ann:hunter2%40x", "ann:hunter2%zz"])
def test_password_is_not_printed_when_the_server_is_down(tiny_cli, cli, monkeypatch, userinfo):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with reserve_closed_port() as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", f"//{userinfo}@"))
        quick = ["n=1", "n_score=0", "detector=rsv", "guard=null", "bertscore=null"]
        _, job_output = tiny_cli("attack", *quick, "tracking.enabled=true", "hydra.run.dir=run")
        status, output = cli("log", "run")
        with pytest.raises(TransientError) as caught:
            run_logging.log_run(Path("run"))
    assert status == 1
    formatted_error = "".join(traceback.format_exception(caught.value))
    for text in (job_output, output, formatted_error, Path("run/run.log").read_text()):
        assert ("ConnectionRefusedError" in text, "hunter2" in text) == (True, False)


def test_password_is_not_printed_or_stored_when_the_server_is_up(
    tiny_cli, server_address, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{server_address}")
    arguments = ["tracking.enabled=true", "tracking.experiment=1.10", "n=3"]
    status, output = tiny_cli("attack", *arguments)
    assert (status, "Logged to MLflow" in output, "hunter2" in output) == (0, True, False)
    [entry] = search_runs(MlflowClient(f"http://{server_address}"), "1.10")
    assert "hunter2" not in str(entry.to_dictionary())
    assert not [
        path for path in Path().rglob("*.*") if path.is_file() and b"hunter2" in path.read_bytes()
    ]


def test_ui_prints_the_link_of_a_server_without_its_password(cli, server_address, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{server_address}")
    status, output = cli("ui", "--experiment=Default")
    assert (status, output.partition("?")[0]) == (
        0,
        f"http://{server_address}/#/experiments/0/runs",
    )
    status, output = cli("ui", "--experiment=default")
    assert (status, "Did you mean 'Default'?" in output) == (1, True)


def test_eight_jobs_create_one_experiment_on_a_server(server_address, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{server_address}")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "2027")
    barrier, create_experiment = Barrier(8), MlflowClient.create_experiment

    def create_simultaneously(*arguments, **options):
        barrier.wait(timeout=60)
        return create_experiment(*arguments, **options)

    monkeypatch.setattr(MlflowClient, "create_experiment", create_simultaneously)
    run_directories = [save_run(f"run-{index}", "speech") for index in range(8)]
    with ThreadPoolExecutor(8) as executor:
        run_ids = {run_id for run_id, _ in executor.map(run_logging.log_run, run_directories)}
    entries = search_runs(MlflowClient(f"http://{server_address}"), "2027")
    assert (
        [entry.info.status for entry in entries] == ["FINISHED"] * len(run_ids) == ["FINISHED"] * 8
    )


def test_experiment_setting_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "environment")
    run_id, _ = run_logging.log_run(save_run("run", experiment=42))
    assert [entry.info.run_id for entry in search_runs(open_local_store(), "42")] == [run_id]


def test_run_is_logged_later_if_the_server_is_down(tiny_cli, cli, monkeypatch):
    arguments = ["tracking.enabled=true", "hydra.run.dir=run", "classifier.name=bert"]
    with reserve_closed_port() as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        status, output = tiny_cli("attack", *arguments)
    assert "ConnectionRefusedError" in Path("run/run.log").read_text()
    assert (status, "redherring log" in output) == (0, True)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert cli("log", "run")[0] == 0
    assert [run.info.run_name for run in search_runs(open_local_store())] == [
        "demo bert wdr redherring"
    ]


@pytest.mark.parametrize("log_texts", [True, False])
def test_mlflow_gets_the_metrics_and_the_texts_only_if_allowed(tiny_cli, log_texts):
    tracking = ["tracking.enabled=yes", f"tracking.log_texts={'on' if log_texts else 'no'}"]
    status, output = tiny_cli("defend", *tracking, "hydra.run.dir=run")
    assert status == 0
    run, client = Run.load(Path("run")), open_local_store()
    [entry] = search_runs(client)
    assert entry.info.status == "FINISHED"
    assert entry.data.tags["headline"] in " ".join(output.split())
    assert entry.data.tags["mlflow.note.content"].startswith(f"**{entry.data.tags['headline']}")
    for name in ("overlap", "fpr_after", "fpr_after_high", "undefended_fpr_after", "fpr_replayed"):
        assert entry.data.metrics[name] == pytest.approx(run.metrics_with_intervals[name])
    assert (entry.data.params["detector"], entry.data.params["attack.budget"]) == ("wdr", "30")
    assert entry.data.tags["version.torch"] == run.versions["torch"]
    assert list(client.get_run(entry.info.run_id).data.metrics)[:2] == [
        "fpr_adaptive",
        "fpr_replayed",
    ]
    plots = [artifact.path for artifact in client.list_artifacts(entry.info.run_id, "plots")]
    assert "plots/confidence_check.png" in plots
    files = [Path("mlflow.db"), *Path("mlartifacts").rglob("*.*")]
    stored = b"".join(path.read_bytes() for path in files)
    assert any(record.edited.original.encode() in stored for record in run.examples) == log_texts
    for name in ("examples_table.json", "examples.html", "detector.json", "run.log"):
        assert any(path.name == name for path in files) == log_texts
