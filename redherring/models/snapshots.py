"""Finds one revision of a model on the hub, and the commit that a downloaded model has."""

from contextlib import suppress
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError, HFValidationError

from redherring.core.errors import ModelError, get_first_line, require
from redherring.data.network import choose_error_type
from redherring.models import hub

_TEXT_PATTERNS = ["*.json", "*.txt", "*.model", "*.jinja"]


def locate_snapshot(checkpoint: str, revision: str | None, group: str) -> Path:
    """Return the directory of `checkpoint` at `revision`. Errors name the settings of `group`."""
    setting = f"{group}.checkpoint"
    if revision is None:
        return hub.locate_model(checkpoint, setting)
    require(
        not Path(checkpoint).expanduser().is_dir(),
        f"{group}.revision={revision} applies to a hub id, but {checkpoint} is a directory.",
    )
    with suppress(HFValidationError, ModelError):  # the download reports or completes these
        config = huggingface_hub.try_to_load_from_cache(checkpoint, "config.json", None, revision)
        if isinstance(config, str):
            return hub.locate_model(Path(config).parent, setting)
    directory = _download_files(checkpoint, revision, [*_TEXT_PATTERNS, "model*.safetensors"])
    if not any(directory.glob("*.safetensors")):
        _download_files(checkpoint, revision, ["pytorch_model*.bin"])
    return hub.locate_model(directory, setting)


def get_commit(checkpoint: str, model_directory: Path) -> str | None:
    """Return the commit of `checkpoint` that `model_directory` holds. A directory has none."""
    return None if Path(checkpoint).expanduser().is_dir() else model_directory.name


def download_chat_template(checkpoint: str, model_directory: Path) -> None:
    """Add chat_template.jinja to `model_directory`, if the hub model `checkpoint` has that file."""
    if commit := get_commit(checkpoint, model_directory):
        with suppress(EntryNotFoundError):
            huggingface_hub.hf_hub_download(checkpoint, "chat_template.jinja", revision=commit)


def _download_files(repository: str, revision: str, patterns: list[str]) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
            )
        )
    except Exception as error:
        error_type = choose_error_type(error, ModelError)
        raise error_type(
            f"Cannot download revision {revision} of {repository} ({get_first_line(error)}). Check "
            "both names and the network. For a private or gated model, set HF_TOKEN."
        ) from error
