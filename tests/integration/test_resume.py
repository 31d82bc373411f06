"""Kills real processes. Each is a fork of one that has already imported the libraries."""

import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

from redherring.storage.run_result import Run
from tests.conftest import ROOT, get_outcomes, merge_overrides

# A glob for what appears in the cache while each stage runs, in the order of the stages.
STAGE_PATTERNS = [
    "classifiers/*.draft",
    "classifiers/*.draft/snapshots/snapshot.safetensors",
    "readings/*",
    "attacks/*",
    "wdr/*",
    "detectors/*[!t]",
    "defenses/*.draft",
    "defenses/*[!t]",
    "meaning/*",
    "bertscore/*",
]


def run_command(arguments, cache_directory, working_directory):
    from redherring.cli.main import main
    from redherring.training import checkpoint

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    checkpoint.CHECKPOINT_INTERVAL_SECONDS = 0.05
    os.environ["REDHERRING_CACHE"] = cache_directory
    os.chdir(working_directory)
    main(arguments)


def test_run_killed_in_every_stage_equals_uninterrupted_run(
    tiny_settings, checkpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["redherring.api", "redherring.training.text", __name__])
    overrides = ["classifier.checkpoint=null", "classifier.training.epochs=5"]
    overrides += [
        f"classifier.base={checkpoint()}",
        "defense=adv_wdr",
        "defense.n_train=20",
        "n=20",
    ]

    def start_run(name):
        arguments = [
            "defend",
            *merge_overrides(tiny_settings, [*overrides, f"hydra.run.dir={name}"]),
        ]
        process = context.Process(target=run_command, args=(arguments, f"{name}-cache", tmp_path))
        process.start()
        return process

    rng = random.Random(0)
    for index, pattern in enumerate(STAGE_PATTERNS):
        process = start_run("killed")
        while process.is_alive() and not any(Path("killed-cache/v1").glob(pattern)):
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.03))
        is_ctrl_c = index in (0, 3)
        os.kill(process.pid, signal.SIGINT if is_ctrl_c else signal.SIGKILL)
        process.join()
        assert process.exitcode == (130 if is_ctrl_c else -signal.SIGKILL), pattern
    for process in (start_run("killed"), start_run("uninterrupted")):
        process.join()
        assert process.exitcode == 0
    assert get_outcomes("killed") == get_outcomes("uninterrupted")
    assert len({record.id for record in Run.load(Path("killed")).examples}) == 20
