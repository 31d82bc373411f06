import gzip
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import redherring  # noqa: F401 - switches telemetry off before any library loads
from redherring.attacks.redherring import RedHerring
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.data.named import NamedData
from redherring.deployment.classifier_sources import Transformer
from redherring.detectors.wdr import WDR
from redherring.lexicon.wordnet import register_nltk_data
from redherring.models import hardware
from redherring.storage.run_result import Run
from redherring.tasks.text.experiment import Experiment
from tests.support import tiny

CPU_HAS_BF16 = torch.cpu._is_avx512_bf16_supported()
ROOT = Path(__file__).parents[1]
settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")
if data := os.environ.get("REDHERRING_DATA"):
    os.environ["REDHERRING_DATA"] = str(Path(data).resolve())  # tests change directory

needs_real_data = pytest.mark.skipif(not data, reason="REDHERRING_DATA is not set")


@pytest.fixture(scope="session", autouse=True)
def session_environment(tmp_path_factory):
    """Keep fixtures of a wider scope than one test out of the user's cache and MLflow store."""
    os.environ["REDHERRING_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    register_nltk_data()  # once a process, so it must outlive any one test's cache


@pytest.fixture(scope="session", autouse=True)
def without_cpu_bf16():
    """Make `precision=auto` fp32 on every CPU, so that results do not depend on the hardware."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        yield


@pytest.fixture(autouse=True)
def real_hardware_for_real_models(request, monkeypatch):
    if request.node.get_closest_marker("real"):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: CPU_HAS_BF16)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    cache_directory = tmp_path_factory.mktemp("test") / "cache"
    monkeypatch.setenv("REDHERRING_CACHE", str(cache_directory))
    yield cache_directory
    shutil.rmtree(cache_directory, ignore_errors=True)


@pytest.fixture
def with_bf16(monkeypatch):
    """Where the hardware lacks it, PyTorch emulates it."""
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda device: True)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    @cache
    def build_checkpoint(family="distilbert", **options):
        return str(tiny.save_classifier(tmp_path_factory.mktemp(family), family, **options))

    return build_checkpoint


@pytest.fixture(scope="session")
def mask_model(tmp_path_factory):
    return str(tiny.save_mask_model(tmp_path_factory.mktemp("mask")))


@pytest.fixture(scope="session")
def guard_settings(tmp_path_factory):
    return tiny.save_guard_model(tmp_path_factory.mktemp("guard"))


@pytest.fixture(scope="session")
def lenient_guard(guard_settings):
    """A tiny model cannot judge meaning, so only the rules on words are left."""
    return MeaningGuard(**guard_settings)


@pytest.fixture(scope="session")
def experiment(checkpoint, mask_model):
    """A small experiment on tiny models, with any settings changed."""

    def build_experiment(**changes):
        defaults = {
            "dataset": NamedData("demo"),
            "classifier": Transformer(checkpoint=checkpoint()),
            "detector": WDR(),
            "attack": RedHerring(mask_model=mask_model, budget=30),
            "check_classifier": False,
        }
        return Experiment(**{**defaults, "n": 12, "n_fit": 60, "n_score": 12, **changes})

    return build_experiment


@pytest.fixture(scope="session")
def tiny_settings(checkpoint, mask_model, guard_settings):
    """Command-line settings that put tiny models in every role."""
    return {
        "classifier.checkpoint": checkpoint(),
        "classifier.name": "distilbert",
        "attack.mask_model": mask_model,
        "attack.budget": 30,
        **{f"guard.{name}": value for name, value in guard_settings.items()},
        "bertscore.model": mask_model,
        "bertscore.layer": 2,
        "check_classifier": "false",
        "precision": "fp32",  # also in a subprocess
        "fit_precision": "fp32",
        "n": 12,
        "n_fit": 60,
        "tracking.enabled": "false",
    }


def merge_overrides(defaults, arguments):
    """Return `arguments` and the `defaults` that they do not set, other than None values."""
    given = {argument.partition("=")[0] for argument in arguments}
    nulled = tuple(f"{a.partition('=')[0]}." for a in arguments if a.endswith("=null"))
    kept = {k: v for k, v in defaults.items() if k not in given and not k.startswith(nulled)}
    return [*arguments, *(f"{key}={value}" for key, value in kept.items() if value is not None)]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process. Return its exit status and its output."""
    from redherring.cli.main import main

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", sys.argv)
        monkeypatch.setenv("COLUMNS", "200")
        try:
            main([str(argument) for argument in arguments])
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run_command


@pytest.fixture
def tiny_cli(cli, tiny_settings):
    def run_command(command, *arguments, **defaults):
        return cli(command, *merge_overrides(tiny_settings | defaults, arguments))

    return run_command


def start_process(*arguments, **environment):
    """Start the command line in a new process."""
    return subprocess.Popen(
        [sys.executable, "-m", "redherring", *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def get_outcomes(run):
    """Return what two equal runs share: edits, outcomes, predictions and flags."""
    run = Run.load(Path(run)) if isinstance(run, str | Path) else run
    return {
        name: [
            (r.id, r.edited, r.outcome, r.before.pred, r.after.pred, r.after.flagged)
            for r in records
        ]
        for name, records in run.tables.items()
    }


def write_named_data(root, name, splits):
    (root / name).mkdir(parents=True, exist_ok=True)
    for split, examples in splits.items():
        lines = (json.dumps({"text": e.text, "label": e.label}) + "\n" for e in examples)
        (root / name / f"{split}.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode()))
