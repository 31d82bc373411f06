"""A job's MLflow run from its start to its end, and the parent run of a sweep."""

import socket
import time
from pathlib import Path

import psutil
import pytest

from redherring.core import progress
from redherring.storage.run_result import Run
from redherring.tracking.view import prepare_view
from tests.conftest import merge_overrides, start_process
from tests.support.tracking import (
    list_sweeps,
    open_local_store,
    read_local_store,
    reserve_closed_port,
    search_runs,
    wait_until,
)

QUICK = ["n=2", "n_score=0", "guard=null", "bertscore=null", "tracking.enabled=true"]
NAME = "demo distilbert custom redherring"
ERROR = "<img src=x> [private](http://example.invalid) *text*"


@pytest.fixture(autouse=True)
def unset_experiment_name(monkeypatch):
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)


def flag_nothing(texts):
    return [False] * len(texts)


def raise_error(texts):
    raise ValueError(ERROR)


def raise_interrupt(texts):
    raise KeyboardInterrupt


def report_rows_forever(texts):
    progress.REPORT_INTERVAL_SECONDS = 0.5
    while True:
        progress.count_rows(1)
        Path("started").touch()
        time.sleep(0.1)


def select_detectors(*functions):
    names = ",".join(f"{__name__}:{function.__name__}" for function in functions)
    return ["detector=custom", f"detector.function={names}"]


def get_run(status):
    [run] = [
        run
        for run in search_runs(open_local_store())
        if run.info.status == status and run.data.tags.get("command") != "sweep"
    ]
    return run


def test_failed_jobs_show_and_a_repeated_sweep_adds_no_finished_run(tiny_cli):
    sweep = ["-m", *select_detectors(flag_nothing, raise_error), "n=2,0", *QUICK[1:]]
    status, output = tiny_cli("attack", *sweep)
    assert (status, output.count(ERROR), output.count("n must be a whole number")) == (1, 1, 2)
    client, finished = open_local_store(), get_run("FINISHED")
    [(parent_status, children)] = list_sweeps(client)
    assert (parent_status, sorted(children.values())) == ("FAILED", ["FAILED"] * 3 + ["FINISHED"])
    assert finished.info.run_name == f"function={__name__}:flag_nothing n=2 {NAME}"
    assert finished.data.tags["mlflow.source.name"] == "redherring attack"
    [failed] = [run for run in search_runs(client) if "raise_error n=2 " in run.info.run_name]
    assert ERROR in Path(client.download_artifacts(failed.info.run_id, "run.log")).read_text()
    description = failed.data.tags["mlflow.note.content"]
    assert ("private" in description, "<img" in description) == (True, False)

    assert "Already in MLflow" in tiny_cli("attack", *sweep)[1]
    assert get_run("FINISHED").info.run_id == finished.info.run_id
    assert [len(children) for _, children in list_sweeps(client)] == [4, 3]


def test_sweep_is_logged_later_with_its_parent_and_times(tiny_cli, cli, monkeypatch):
    sweep = ["-m", "seed=0,1", *select_detectors(flag_nothing), *QUICK]
    with reserve_closed_port() as url, monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", url)
        assert tiny_cli("attack", *sweep, "hydra.sweep.dir=first")[0] == 0
        assert tiny_cli("attack", *sweep, "hydra.sweep.dir=second")[0] == 0
    end_time = time.time() * 1000
    Path("first").rename("renamed")
    assert cli("log", "renamed", "second", "renamed")[0] == 0
    expected_children = {f"seed={seed} {NAME}": "FINISHED" for seed in (0, 1)}
    assert list_sweeps(open_local_store()) == [("FINISHED", expected_children)]
    parent, *children = search_runs(open_local_store())
    assert (parent.info.run_name, len(children)) == ("attack sweep seed=0,1", 2)
    assert "overview.png" in parent.data.tags["mlflow.note.content"]
    assert all(run.info.start_time < run.info.end_time < end_time for run in [parent, *children])


def test_log_texts_false_covers_names_errors_and_the_parent(tiny_cli):
    phrases = ["attack=guided", "attack.phrases=[private one],[private two]", "n=2", "n_score=0"]
    tracking = ["tracking.enabled=true", "tracking.log_texts=false", "bertscore=null", "n_fit=4"]
    sweep = ["-m", *phrases, *select_detectors(flag_nothing, raise_error), *tracking]
    _, output = tiny_cli("attack", *sweep, "hydra.sweep.dir=sweep", **{"attack.mask_model": None})
    [(_, children)] = list_sweeps(open_local_store())
    assert sorted(children.values()) == ["FAILED"] * 2 + ["FINISHED"] * 2, output
    assert list(Path("mlartifacts").rglob("overview.png"))
    texts = [record.edited.original for record in Run.load(Path("sweep/0")).examples]
    assert not [text for text in ("private", *texts) if text.encode() in read_local_store()]


def test_interrupted_sweep_is_killed(tiny_cli):
    sweep = ["-m", "seed=0,1", *select_detectors(raise_interrupt), *QUICK]
    assert tiny_cli("attack", *sweep)[0] == 130
    assert list_sweeps(open_local_store()) == [("KILLED", {f"seed=0 {NAME}": "KILLED"})]


@pytest.mark.parametrize("kills_worker", [False, True])
def test_run_shows_progress_and_ends_as_killed(tiny_settings, kills_worker):
    sweep = ["-m", "seed=0,1", *select_detectors(report_rows_forever), *QUICK]
    client = open_local_store()
    client.create_experiment("redherring")
    with start_process("attack", *merge_overrides(tiny_settings, sweep)) as process:
        try:
            wait_until(lambda: Path("started").exists() or process.poll() is not None)
            wait_until(lambda: any("stage" in run.data.tags for run in search_runs(client)))
            prepare_view("redherring")  # it must leave a live job's run open
            running = get_run("RUNNING")
            for worker in psutil.Process(process.pid).children() if kills_worker else []:
                worker.kill()
        finally:
            process.kill()
    assert running.data.tags["stage"] == "Detecting: 0/2, ? left"
    assert (running.data.metrics, running.data.params["n"]) == (
        {"system/progress/Detecting": 0},
        "2",
    )
    if kills_worker:
        prepare_view("redherring")
    wait_until(lambda: list_sweeps(client) == [("KILLED", {f"seed=0 {NAME}": "KILLED"})])
    assert client.list_artifacts(running.info.run_id)[0].path == "run.log"


def test_training_loss_is_sent_while_training_and_the_model_is_uploaded(tiny_cli, checkpoint):
    finetuning = ["classifier.checkpoint=null", f"classifier.base={checkpoint()}"]
    settings = [*finetuning, "classifier.training.max_steps=3", "tracking.enabled=true"]
    no_attack = {"attack.mask_model": None, "attack.budget": None}
    assert tiny_cli("train", *settings, "hydra.run.dir=run", **no_attack)[0] == 0
    client, run_id = open_local_store(), get_run("FINISHED").info.run_id
    losses = Run.load(Path("run")).curves["training"]["train_loss"]
    for key in ("progress/train_loss", "training/train_loss"):
        history = sorted((m.step, m.value) for m in client.get_metric_history(run_id, key))
        assert history == list(enumerate(losses))
    assert Path(client.download_artifacts(run_id, "classifier/model.safetensors")).is_file()


def test_silent_server_costs_one_timeout_for_a_whole_sweep(tiny_cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "2")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.getsockname()[1]}")
        sweep = ["-m", "seed=0,1", *select_detectors(flag_nothing), *QUICK]
        status, output = tiny_cli("attack", *sweep)
        server.setblocking(False)
        server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (status, output.count("Log them later")) == (0, 3)
