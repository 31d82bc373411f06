"""Describes a Hydra job or sweep to the trackers, which log it to MLflow."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from redherring.core.errors import RedHerringError
from redherring.core.validation import validate_fields
from redherring.storage.run_result import Run
from redherring.tracking.executions import Job, Sweep, SweepReference
from redherring.tracking.names import name_job, name_sweep
from redherring.tracking.settings import TrackingSettings
from redherring.tracking.source import build_source_tags
from redherring.tracking.trackers import JobTracker, SweepTracker
from redherring.tracking.worker_client import get_worker

_ESCAPE = re.compile(r"\\(\W)")  # Hydra adds these to the values of a sweep


def create_sweep_tracker(config: DictConfig) -> SweepTracker:
    """Return the tracker of the sweep that `config` describes."""
    hydra, command = config.hydra, config.hydra.job.config_name
    presets = (f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items())
    swept_values = _select_swept_values([*presets, *_get_overrides(hydra)])
    sweep = Sweep(
        name=name_sweep(command, swept_values),
        source_tags=build_source_tags(command),
        swept_keys=list(swept_values),
    )
    return SweepTracker(sweep, Path(hydra.sweep.dir).absolute(), _read_settings(config).enabled)


def create_job_tracker(command: str, config: DictConfig, run_directory: Path) -> JobTracker:
    """Return the tracker of the current job, which runs `command` with `config`."""
    settings, reference = _read_settings(config), None
    if sweep := _find_sweep():
        path = os.path.relpath(HydraConfig.get().sweep.dir, run_directory)
        reference = SweepReference(id=sweep.id, path=path)
    if settings.enabled and config.get("shard") is None:
        get_worker()  # it imports MLflow while this process imports torch
    tags = build_source_tags(command)
    job = Job(name=command, source_tags=tags, settings=settings, sweep=reference)
    return JobTracker(job, run_directory)


def start_run(tracker: JobTracker, command: str, settings: dict[str, Any]) -> None:
    """Start the MLflow run of the current job. `settings` is empty if they are invalid."""
    hydra, sweep = HydraConfig.get(), _find_sweep()
    overrides = (_ESCAPE.sub(r"\1", override.lstrip("+")) for override in _get_overrides(hydra))
    values = dict(override.partition("=")[::2] for override in overrides)
    swept_values = {key: values[key] for key in sweep.swept_keys if key in values} if sweep else {}
    job_number = hydra.job.num + 1 if sweep else 1
    tracker.start(name_job(Run(command, {}, config=settings), swept_values, job_number), settings)


def _find_sweep() -> Sweep | None:
    hydra = HydraConfig.get()
    return Sweep.find(Path(hydra.sweep.dir)) if hydra.mode == RunMode.MULTIRUN else None


def _read_settings(config: DictConfig) -> TrackingSettings:
    """An invalid section, which the job reports, logs nothing: it may have meant to hide texts."""
    with suppress(RedHerringError, OmegaConfBaseException, ValueError):
        section: Any = OmegaConf.to_container(config.tracking, resolve=True)
        if isinstance(section, dict) and "log_texts" in section:
            return TrackingSettings(**validate_fields(TrackingSettings, section, "tracking."))
    return TrackingSettings(enabled=False, log_texts=False)


def _get_overrides(hydra: Any) -> list[str]:
    """Return the task's overrides as they were typed: an interpolation may resolve to a secret."""
    return OmegaConf.to_container(hydra.overrides.task, resolve=False)  # type: ignore[return-value]


def _select_swept_values(arguments: Iterable[str]) -> dict[str, str]:
    """Return the values of each key whose last override in `arguments` has several."""
    overrides = OverridesParser.create().parse_overrides(list(arguments))
    last_overrides = {override.key_or_group: override for override in overrides}
    return {
        key: str(override.input_line).partition("=")[2]
        for key, override in last_overrides.items()
        if override.is_sweep_override()
    }
