"""One Hydra job: from a composed config to a saved, logged and printed run."""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from redherring.cli import gate
from redherring.cli.config import build_experiment, resolve_settings
from redherring.cli.gate_checks import Check, write_junit
from redherring.cli.job_tracking import create_job_tracker, start_run
from redherring.cli.logging_config import is_debugging, open_run_log, silence_libraries
from redherring.cli.status import Status, format_error
from redherring.core.errors import require
from redherring.core.progress import IS_PRINTED, log_note, logger, send_progress
from redherring.models.naming import get_classifier_name
from redherring.models.shared_logits import share_logits
from redherring.storage.files import write_json
from redherring.storage.run_result import GROUPS, Run
from redherring.tasks.registry import get_task
from redherring.tracking.settings import TrackingSettings
from redherring.tracking.trackers import JobTracker

STATUS_FILE = ".hydra/status.json"
_BASIC_LAUNCHER = "hydra._internal.core_plugins.basic_launcher.BasicLauncher"


def run_job(command: str, config: DictConfig) -> None:
    """Run `command` with `config`. A job of a sweep stores its status; any other exits with it."""
    silence_libraries()  # a launcher may run this in a new process
    hydra = HydraConfig.get()
    os.chdir(hydra.runtime.cwd)  # and in another directory
    run_directory, is_sweep = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    if is_sweep:
        log_note(f"\nJob {hydra.job.num + 1}: {' '.join(hydra.overrides.task)}")
        _write_status(run_directory, Status.FAILED, "The job did not finish.")
    with open_run_log(run_directory) as log_path:
        status, message = _run_and_report(command, config, run_directory, log_path)
    if not is_sweep:
        sys.exit(status)
    _write_status(run_directory, status, message)
    gc.collect()  # frees this job's models before the next loads its own


def _run_and_report(
    command: str, config: DictConfig, run_directory: Path, log_path: Path
) -> tuple[Status, str | None]:
    """Return the job's status. If it is not OK and was not printed, also return the message."""
    tracker = create_job_tracker(command, config, run_directory)
    try:
        # Until the gate is checked, an earlier run's passing report must not stand.
        _write_junit(command, config, [Check("run", False, "The run did not finish.", True)])
        run = _run_experiment(command, config, run_directory, tracker)
        checks = gate.check_gate(run) if run else []
        _write_junit(command, config, checks)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_describe_resumption(config))
        tracker.abort("KILLED")
        raise
    except Exception as error:
        message = format_error(error, log_path)
        unprinted_message = _report_failure("Error", message, error)
        if HydraConfig.get().mode == RunMode.MULTIRUN and not tracker.is_started:
            with suppress(OSError):  # a full disk
                start_run(tracker, command, {})  # or the job would be missing from its sweep
        tracker.abort("FAILED", message)
        if is_debugging():
            raise
        return Status.FAILED, unprinted_message
    if gate_failure := gate.describe_failures(checks):
        return Status.GATE_CLOSED, _report_failure("Gate closed", gate_failure)
    return Status.OK, None


def _write_junit(command: str, config: DictConfig, checks: list[Check]) -> None:
    """Write `checks` to any `gate.junit`. In a sweep, the job's number is added to its name."""
    name = OmegaConf.select(config, "gate.junit")
    if name is None or config.get("shard") is not None:
        return
    path, hydra = Path(str(name)).expanduser(), HydraConfig.get()
    if hydra.mode == RunMode.MULTIRUN:
        path = path.with_stem(f"{path.stem}-{hydra.job.num}")
    options = (hydra.runtime.choices.get(group) for group in GROUPS)
    write_junit(path, ".".join([command, *(o for o in options if o not in (None, "none"))]), checks)


def _report_failure(label: str, message: str, error: Exception | None = None) -> str | None:
    """Log `message`. A launcher's worker does not print it, but returns it for the sweep to."""
    hydra = HydraConfig.get()
    is_printed = hydra.mode != RunMode.MULTIRUN or hydra.launcher._target_ == _BASIC_LAUNCHER
    logger.error(f"{label}: {message}", exc_info=error, extra={IS_PRINTED: is_printed})
    return None if is_printed else message


def _run_experiment(
    command: str, config: DictConfig, run_directory: Path, tracker: JobTracker
) -> Run | None:
    """Return the saved run, or None for a shard, whose results are only cached."""
    if sys.stderr.isatty() and "torch" not in sys.modules:
        log_note("Loading the libraries and models...")
    settings = resolve_settings(config)
    TrackingSettings(**settings["tracking"])  # validates the values
    baseline = settings.get("replay") and Path(str(settings["replay"])).expanduser().resolve()
    require(
        baseline != run_directory.resolve(),
        "This run would replace its own gate.baseline, which is now in previous-runs. Name that "
        "copy, or set another hydra.run.dir.",
    )
    gate.validate_gate(settings, command)

    from redherring.report.terminal import print_run

    experiment = build_experiment(settings)
    _name_components(settings)
    if experiment.shard is None:
        start_run(tracker, command, settings)
    with send_progress(tracker), share_logits(HydraConfig.get().mode == RunMode.MULTIRUN):
        run = get_task(settings["modality"]).run_command(command, experiment, run_directory)
    if experiment.shard is not None:
        log_note(f"Shard {experiment.shard} is in the cache. The same command without it merges.")
        return None
    run.config = settings
    run.save(run_directory)
    print_run(run)
    log_note(f"Saved in {run_directory}")
    tracker.finish(run.id)
    return run


def _name_components(settings: dict[str, Any]) -> None:
    """Name the classifier after its checkpoint, and an unnamed component after its YAML file."""
    hydra = HydraConfig.get()
    for group in GROUPS:
        settings[group].setdefault("name", hydra.runtime.choices.get(group))
    if not any(override.startswith("classifier.name=") for override in hydra.overrides.task):
        settings["classifier"]["name"] = get_classifier_name(settings["classifier"])


def _write_status(run_directory: Path, status: Status, message: str | None) -> None:
    """Jobs may run on other machines, so the sweep reads their status from their directories."""
    overrides = list(HydraConfig.get().overrides.task)
    path = run_directory / STATUS_FILE
    path.parent.mkdir(exist_ok=True)
    write_json(path, {"status": status, "message": message, "overrides": overrides})


def _describe_resumption(config: DictConfig) -> str:
    """Return what repeating the interrupted command will reuse."""
    components = {group: config.get(group) or {} for group in ("classifier", "detector")}
    missing_versions = [
        f"{group}.version"
        for group, component in components.items()
        if "function" in component and component.get("version") is None
    ]
    if "url" in (detector := components["detector"]) and detector.get("version") is None:
        return "To go on from here, repeat the command with the detector.version that it printed."
    if not missing_versions:
        return "Repeat the command to go on from here."
    return (
        "The results of a callable without a version are not cached, so repeating the command "
        f"computes them again. Set {' and '.join(missing_versions)} to make a run resumable."
    )
