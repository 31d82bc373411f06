"""Reads a data set from the Hugging Face hub, or from its cache if the hub is unreachable."""

from pathlib import Path
from typing import Any

from redherring.core import progress
from redherring.core.errors import DataError, get_first_line
from redherring.core.limits import HUB_TIMEOUT_SECONDS
from redherring.data.network import choose_error_type

_CACHED_TIMEOUT_SECONDS = 2


def load_splits(repository: str, subset: str | None, alternative: str) -> Any:
    """Return `subset` of `repository` as a `DatasetDict`. Errors suggest `alternative`."""
    import datasets

    try:
        builder = None if Path(repository).is_dir() else _probe_hub(repository, subset)
        return builder.as_dataset() if builder else datasets.load_dataset(repository, subset)
    except Exception as error:
        error_type = choose_error_type(error, DataError)
        raise error_type(
            f"Cannot load the data set {repository} from the hub ({get_first_line(error)}). "
            f"Check the name and the network, or {alternative}."
        ) from error


def _probe_hub(repository: str, subset: str | None) -> Any:
    """Return None if the hub responds, else the cached copy's builder. Raise without either.

    `datasets.load_dataset` retries an unreachable hub with backoff before it reads its cache.
    """
    import huggingface_hub

    builder = _find_cached_builder(repository, subset)
    timeout = _CACHED_TIMEOUT_SECONDS if builder else HUB_TIMEOUT_SECONDS
    try:
        huggingface_hub.dataset_info(repository, timeout=timeout)
    except Exception as error:
        if builder is None:
            raise
        progress.log_note(
            f"Using the cached copy of {repository} (subset {builder.config.name}), as the "
            f"hub request failed: {get_first_line(error)}"
        )
        return builder
    return None


def _find_cached_builder(repository: str, subset: str | None) -> Any:
    from datasets.packaged_modules.cache.cache import Cache

    names = {"repo_id": repository, "dataset_name": repository.rpartition("/")[2]}
    try:
        return Cache(**names, config_name=subset, version="auto", hash="auto")
    except ValueError, OSError:  # not cached, or only partly
        return None
