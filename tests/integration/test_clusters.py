"""Shards and Hydra's launchers, each against a serial run, with a worker killed midway."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from redherring.storage.files import read_json_lines
from redherring.storage.run_directories import find_runs
from tests.conftest import ROOT, get_outcomes, merge_overrides, start_process
from tests.support.doc_pages import adapt_to_example_attack, read_example_files, write_files
from tests.support.tracking import list_sweeps, open_local_store, search_runs

SWEEP = ["-m", "detector.variant=original,paper", "guard=null", "bertscore=null"]


@pytest.fixture
def run_serially(tiny_cli, monkeypatch):
    def run_command(command, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("REDHERRING_CACHE", str(Path("serial-cache").resolve()))
            assert (
                tiny_cli(command, *arguments, "hydra.sweep.dir=serial", "hydra.run.dir=serial")[0]
                == 0
            )
        return read_outcomes("serial")

    return run_command


def read_outcomes(directory):
    return [get_outcomes(run) for run in find_runs([Path(directory)])]


def assert_no_duplicate_cache_rows(cache):
    rows = [
        (journal.name.partition("-")[0], name)
        for stage in ("attacks", "wdr")
        for journal in cache.glob(f"*/{stage}/*.jsonl")
        for name, _ in read_json_lines(journal)
    ]
    assert len(rows) == len(set(rows)) > 0


def assert_one_finished_sweep():
    """The latest parent run is the only one with finished children, and no run is still open."""
    names = [f"variant={name} demo distilbert wdr redherring" for name in ("original", "paper")]
    assert list_sweeps(open_local_store())[0] == ("FINISHED", dict.fromkeys(names, "FINISHED"))
    statuses = [run.info.status for run in search_runs(open_local_store())]
    assert (statuses.count("FINISHED"), statuses.count("RUNNING")) == (3, 0)


def kill_worker(cache, list_processes):
    """Kill one of `list_processes()`, which this test started, once a text is in `cache`."""
    deadline = time.monotonic() + 300
    while not any(cache.glob("*/attacks/*.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    for process in list_processes():
        if any(file.path.endswith((".detectors", ".attacks")) for file in process.open_files()):
            return process.kill()
    pytest.fail("No worker holds a cache lock.")


@pytest.mark.parametrize(("command", "shards"), [("attack", 13), ("defend", 2)])
def test_shards_merge_into_the_serial_result(tiny_cli, run_serially, empty_cache, command, shards):
    quick = ["guard=null", "bertscore=null"]
    arguments = [*quick, f"shards={shards}", "tracking.enabled=true", "hydra.run.dir=merged"]
    assert tiny_cli(command, *arguments)[0] == 0
    assert read_outcomes("merged") == run_serially(command, *quick)
    assert len(search_runs(open_local_store())) == 1
    assert not list(Path("multirun").rglob("result.json"))
    assert_no_duplicate_cache_rows(empty_cache)


def test_merge_runs_no_model(tiny_cli, empty_cache, monkeypatch):
    for shard in (1, 0):
        assert tiny_cli("attack", "shards=2", f"shard={shard}")[0] == 0
    monkeypatch.setattr("redherring.models.batching.run_in_batches", None)
    assert tiny_cli("attack")[0] == 0


def test_shards_refuse_a_callable_that_cannot_be_cached(tiny_cli):
    status, output = tiny_cli(
        "attack", "shards=2", "detector=custom", "detector.function=builtins:len"
    )
    assert (status, "detector.version" in output) == (1, True)


def test_submitit_shards_resume_after_a_killed_worker(tiny_settings, run_serially, empty_cache):
    local = [*SWEEP[2:], "hydra/launcher=submitit_local", "shards=2", "hydra.run.dir=merged"]
    first = start_process("attack", *merge_overrides(tiny_settings, local))
    kill_worker(empty_cache, lambda: psutil.Process(first.pid).children(recursive=True))
    first.communicate(timeout=300)
    assert (first.returncode, Path("merged/result.json").exists()) == (1, False)
    second = start_process("attack", *merge_overrides(tiny_settings, local))
    output, _ = second.communicate(timeout=300)
    assert second.returncode == 0, output
    assert read_outcomes("merged") == run_serially("attack", *SWEEP[2:])
    assert_no_duplicate_cache_rows(empty_cache)


def assert_user_components_run_in_workers(tiny_settings, launcher, **environment):
    """Sweep the components of docs/extending.md from the working directory, and verify the runs."""
    files = read_example_files(ROOT / "docs/extending.md")
    write_files({name: text for name, text in files.items() if name != "pyproject.toml"})
    sweep = ["detector=doubt", "attack=really", "defense=ask_twice", "detector.max_fpr=0.1,0.3"]
    sweep += [*SWEEP[2:], "n=3", f"hydra/launcher={launcher}", "hydra.sweep.dir=sweep"]
    overrides = merge_overrides(adapt_to_example_attack(tiny_settings), sweep)
    # Without PYTHONSAFEPATH, `python -m` would itself make the working directory importable.
    process = start_process("attack", "-m", *overrides, PYTHONSAFEPATH="1", **environment)
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0, output
    assert ["Saved in" in path.read_text() for path in Path("sweep").glob("*/run.log")] == [
        True
    ] * 2
    process = start_process("verify", "sweep", "--detector=doubt", "--defense=ask_twice")
    output, _ = process.communicate(timeout=300)
    assert (process.returncode, output.count("Verified")) == (0, 2), output


def test_submitit_workers_run_user_components(tiny_settings):
    assert_user_components_run_in_workers(tiny_settings, "submitit_local")


def test_submitit_sweep_gives_the_serial_results(tiny_cli, run_serially, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    local = ["hydra/launcher=submitit_local", "hydra.sweep.dir=sweep", "tracking.enabled=true"]
    assert tiny_cli("attack", *SWEEP, *local)[0] == 0
    assert_one_finished_sweep()
    assert read_outcomes("sweep") == run_serially("attack", *SWEEP)


LOOPBACK_ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
CLUSTER_PROGRAM = """
from ray.cluster_utils import Cluster
head = {"num_cpus": 0, "include_dashboard": False}
cluster = Cluster(True, head_node_args=head)
cluster.add_node(num_cpus=2)
print(cluster.address, flush=True)
input()
"""


@pytest.fixture
def ray_cluster():
    """A head that runs no job, and a worker, with their own directory and environment."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("REDHERRING")}
    with TemporaryDirectory() as temporary_directory:  # short, since it holds sockets
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        shared = LOOPBACK_ENVIRONMENT | token | {"RAY_TMPDIR": temporary_directory}
        cluster_process = psutil.Popen(
            [sys.executable, "-c", CLUSTER_PROGRAM],
            cwd=temporary_directory,
            env=environment | shared | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            address = cluster_process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield (
                shared | {"RAY_ADDRESS": address},
                lambda: cluster_process.children(recursive=True),
            )
        finally:
            for process in [*cluster_process.children(recursive=True), cluster_process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            cluster_process.communicate()


def test_ray_sweep_resumes_after_a_killed_worker(
    tiny_settings, run_serially, empty_cache, ray_cluster
):
    environment, list_processes = ray_cluster
    ray = ["hydra/launcher=ray_cluster", "hydra.sweep.dir=sweep", "tracking.enabled=true"]
    arguments = merge_overrides(tiny_settings, [*SWEEP, *ray])
    arguments += ["+hydra.launcher.ray.remote.max_retries=0"]  # or Ray would repeat the job itself
    first = start_process("attack", *arguments, **environment)
    kill_worker(empty_cache, list_processes)
    first.communicate(timeout=300)
    assert first.returncode == 1
    second = start_process("attack", *arguments, **environment)
    output, _ = second.communicate(timeout=300)
    assert second.returncode == 0, output
    assert_one_finished_sweep()
    assert "KILLED" in list_sweeps(open_local_store())[1][1].values()
    assert read_outcomes("sweep") == run_serially("attack", *SWEEP)
    assert_no_duplicate_cache_rows(empty_cache)


def test_ray_workers_run_user_components(tiny_settings, ray_cluster):
    environment, _ = ray_cluster
    assert_user_components_run_in_workers(tiny_settings, "ray_cluster", **environment)
