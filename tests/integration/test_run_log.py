"""run.log keeps the notes, the libraries' warnings and tracebacks, and no credential."""

import logging
import os
import warnings
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.conftest import merge_overrides, start_process

QUICK = ["n=2", "n_score=0", "guard=null", "bertscore=null", "detector=custom"]


def detect_with_warnings(texts):
    import transformers

    warnings.warn("from warnings", stacklevel=1)
    transformers.logging.get_logger("transformers.example").warning("from transformers")
    logging.getLogger("huggingface_hub.example").warning("from the hub")
    logging.getLogger("torch.example").warning("from torch")
    logging.getLogger("pytorch_lightning").info("only information")
    return [False] * len(texts)


def raise_with_tracking_uri(texts):
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    logging.getLogger("library").warning("Retrying %s", unquote(uri))
    raise ValueError(f"cannot reach {uri}\x1b[2J\nsecond line")


def test_each_job_logs_library_warnings_off_the_terminal(tiny_settings):
    sweep = [f"detector.function={__name__}:detect_with_warnings", "seed=0,1", *QUICK]
    overrides = merge_overrides(tiny_settings, [*sweep, "hydra.sweep.dir=sweep"])
    process = start_process("attack", "-m", *overrides)
    output, _ = process.communicate()
    assert (process.returncode, output.count("Saved in")) == (0, 2), output
    for job in "01":
        [log_path] = Path("sweep", job).glob("*.log")
        log = log_path.read_text()
        assert (log_path.name, log.count("Saved in")) == ("run.log", 1)
        for source in ("warnings", "transformers", "the hub", "torch"):
            assert (f"from {source}" in log, f"from {source}" in output) == (True, False), output
        assert "only information" not in log + output
        assert "whitelist" not in log + output
    assert not list(Path("sweep").glob("*.log"))


def test_debug_mode_also_prints_warnings_and_the_traceback(tiny_settings):
    arguments = [f"detector.function={__name__}:raise_with_tracking_uri", *QUICK]
    overrides = merge_overrides(tiny_settings, [*arguments, "hydra.run.dir=run"])
    output, _ = start_process("attack", *overrides, REDHERRING_DEBUG="1").communicate()
    for text in (output, Path("run/run.log").read_text()):
        assert (text.count("WARNING library: Retrying"), "Traceback" in text) == (1, True)


@pytest.mark.parametrize("mode", ["--run", "--multirun"])
def test_foreign_error_names_the_log_that_has_its_traceback(tiny_cli, monkeypatch, mode):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://ann:hunter2%40x@tracking.invalid")
    arguments = [f"detector.function={__name__}:raise_with_tracking_uri", *QUICK]
    status, output = tiny_cli("attack", mode, *arguments)
    [log_path] = Path.cwd().rglob("*.log")
    [error_line] = [line for line in output.splitlines() if line.startswith("Error: ValueError")]
    assert (status, error_line.endswith(f"(the traceback is in {log_path})")) == (1, True)
    assert "Traceback" not in output
    log = log_path.read_text()
    expected_parts = ("in raise_with_tracking_uri", "second line", "Retrying http://ann:***@")
    assert all(part in log for part in expected_parts)
    assert "\x1b" not in log + output
    files = filter(Path.is_file, Path().rglob("*"))
    assert "hunter2" not in output + "".join(path.read_text() for path in files)


def test_config_error_is_logged_with_its_traceback_and_printed_alone(tiny_cli):
    status, output = tiny_cli("attack", "n=0", "hydra.run.dir=run")
    assert (status, output) == (1, "Error: n must be a whole number of at least 1, not 0.\n")
    assert "ConfigError: n must be a whole number" in Path("run/run.log").read_text()
