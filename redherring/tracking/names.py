"""The names of MLflow runs. In a sweep they lead with the settings that it varies."""

from collections import Counter
from collections.abc import Collection, Mapping

from redherring.storage.run_result import GROUPS, Run
from redherring.tracking.privacy import is_private_override

_MAX_NAME_LENGTH = 250  # of MLflow's database column


def name_sweep(command: str, swept_values: Mapping[str, str]) -> str:
    """Return the name of a sweep of `command`. `swept_values` has the overrides' values by key."""
    return " ".join([f"{command} sweep", *_format_settings(swept_values)])[:_MAX_NAME_LENGTH]


def name_job(run: Run, swept_values: Mapping[str, str], job_number: int) -> str:
    """Return the name of `run`, which is job `job_number` of a sweep and has `swept_values`."""
    settings = _format_settings(swept_values)
    if any(is_private_override(*item) for item in swept_values.items()):
        settings.append(f"job={job_number}")
    repeated = {*settings, *(run.get_option_name(key) for key in swept_values if key in GROUPS)}
    shared_words = [word for word in run.name.split() if word not in repeated]
    return " ".join([*settings, *shared_words])[:_MAX_NAME_LENGTH]


def _format_settings(values: Mapping[str, str]) -> list[str]:
    short_keys = _shorten_keys(values)
    return [
        short_keys[key] if is_private_override(key, value) else f"{short_keys[key]}={value}"
        for key, value in values.items()
    ]


def _shorten_keys(keys: Collection[str]) -> dict[str, str]:
    """Return the last part of each of `keys`, or the whole key where that would be ambiguous."""
    last_parts = {key: key.rpartition(".")[2] for key in keys}
    counts = Counter(last_parts.values())
    return {key: part if counts[part] == 1 else key for key, part in last_parts.items()}
