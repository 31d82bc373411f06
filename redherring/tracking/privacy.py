"""Removes the data from a run that is logged with `tracking.log_texts=false`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from redherring.storage.run_result import Run

_MODEL_DETAILS = ("checkpoint", "fingerprint", "model_fingerprint", "trained_on", "vectors")
"""The keys in `Run.details` whose strings name a model or a data set, and never quote the data."""
_TEXT_SETTINGS = ("target", "targets", "phrases")
"""The attack settings that hold a person's name, transcripts or the user's own phrases."""


def remove_texts(run: Run) -> Run:
    """Return `run` without the settings and details that may quote the data."""
    attack = {k: v for k, v in run.config.get("attack", {}).items() if k not in _TEXT_SETTINGS}
    sections = {
        name: _remove_strings(section)
        for name, section in run.details.items()
        if name != "labels" and isinstance(section, Mapping)
    }
    details = _remove_strings(run.details) | sections
    return replace(run, config=run.config | {"attack": attack}, details=details)


def is_private_override(key: str, value: str) -> bool:
    """Return whether the command-line override `key`=`value` may hold a text or a password."""
    return key in {f"attack.{name}" for name in _TEXT_SETTINGS} or "{" in value or "://" in value


def _remove_strings(details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in details.items()
        if key in _MODEL_DETAILS or not isinstance(value, str | list | Mapping)
    }
