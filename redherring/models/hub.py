"""Finds a model's files, locally or on the hub, and loads them without running their code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

from redherring.core import progress
from redherring.core.errors import ModelError, get_first_line, require
from redherring.core.limits import HUB_TIMEOUT_SECONDS
from redherring.data.network import choose_error_type
from redherring.models.unused_weights import find_unused_weights
from redherring.storage import cache
from redherring.storage.files import read_json
from redherring.storage.large_files import fingerprint_large_files

_CONFIG_PATTERNS = ("*.json", "*.txt", "*.model")
_WEIGHT_PATTERNS = {
    "model.safetensors": "model*.safetensors",
    "pytorch_model.bin": "pytorch_model*.bin",
}
_PREPROCESSOR_PATTERNS = ("tokenizer.json", "vocab.*", "*.model", "preprocessor_config.json")
_LOGIN_ADVICE = "log in with `hf auth login` or set HF_TOKEN"
_CALLABLE_ADVICE = (
    "To audit a classifier without a fast tokenizer, wrap it in a callable: classifier=custom "
    "classifier.function=module:name."
)


def locate_model(checkpoint: str | os.PathLike[str], setting: str) -> Path:
    """Return the directory of `checkpoint`, downloaded if need be. Errors name `setting`."""
    checkpoint = str(checkpoint)
    directory = Path(checkpoint).expanduser()
    if not directory.is_dir():
        directory = _find_downloaded_model(checkpoint) or _download_model(checkpoint, setting)
    require(
        not (directory / "adapter_config.json").exists(),
        f"{setting}={checkpoint} holds a PEFT adapter, such as LoRA, which must be merged first. "
        "Load it with peft, call model.merge_and_unload().save_pretrained(output_directory), save "
        f"the tokenizer there too, and set {setting} to that directory. If its weights are already "
        "merged, delete adapter_config.json.",
        ModelError,
    )
    if missing_part := _find_missing_part(directory):
        message = f"{setting}={checkpoint} has no {missing_part}. Give a model and its tokenizer."
        raise ModelError(
            f"{message} {_CALLABLE_ADVICE}" if missing_part == "fast tokenizer" else message
        )
    return directory.absolute()


def fingerprint_model(directory: Path) -> str:
    """Return the checksum of the weights, config and tokenizer in `directory`."""
    patterns = (*_CONFIG_PATTERNS, *_WEIGHT_PATTERNS.values())
    paths = [path for pattern in patterns for path in directory.glob(pattern)]
    return fingerprint_large_files(paths)


def load_model(auto_class: Any, directory: Path, **settings: Any) -> tuple[Any, list[str]]:
    """Return the `auto_class` model in `directory`, and the names of its missing weights.

    `settings` go to `from_pretrained`. `dtype` defaults to fp32.
    """
    import torch

    try:
        with _suppress_load_report():
            model, report = auto_class.from_pretrained(
                _convert_legacy_weights(directory),
                trust_remote_code=False,
                weights_only=True,
                output_loading_info=True,
                **{"dtype": torch.float32, **settings},
            )
    except Exception as error:
        reason = get_first_line(error)
        if "ignore_mismatched_sizes" in reason:  # which refers to the suppressed report
            reason = "the shapes of its weights do not match its config.json."
        raise ModelError(f"Cannot load the model in {directory}: {reason}") from error
    unused = find_unused_weights(model, report["unexpected_keys"], settings)
    require(
        not unused,
        f"{type(model).__name__} does not use {len(unused)} weights of the model in {directory}, "
        f"such as {', '.join(unused[:3])}, so its outputs would differ from that model's. Merge "
        "any adapter, or wrap a classifier of another class in a callable (classifier=custom). If "
        "the weights are leftovers, load the model with transformers and save it again.",
        ModelError,
    )
    return model.eval(), sorted(report["missing_keys"])


def load_tokenizer(directory: Path, **settings: Any) -> Any:
    """Return the fast tokenizer in `directory`. `settings` go to `from_pretrained`."""
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False, **settings)
    except Exception as error:
        raise ModelError(
            f"Cannot load the tokenizer in {directory} ({get_first_line(error)}). "
            f"{_CALLABLE_ADVICE}"
        ) from error
    require(
        tokenizer.is_fast,
        f"The tokenizer in {directory} gives no character offsets. {_CALLABLE_ADVICE}",
        ModelError,
    )
    return tokenizer


def _convert_legacy_weights(model_directory: Path) -> Path:
    """Return `model_directory`, or a cached safetensors copy of pre-1.6 PyTorch weights."""
    from redherring.models.legacy_weights import convert_to_safetensors, is_legacy

    files = sorted(model_directory.glob(_WEIGHT_PATTERNS["pytorch_model.bin"]))
    if _has_weights(model_directory, "model.safetensors") or not any(map(is_legacy, files)):
        return model_directory
    convert = partial(convert_to_safetensors, files)
    return cache.get_or_build_directory(
        "converted_weights", fingerprint_model(model_directory), convert
    )


@contextmanager
def _suppress_load_report() -> Iterator[None]:
    """Callers check the missing weights themselves."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _find_missing_part(directory: Path) -> str | None:
    if not (directory / "config.json").exists():
        return "config.json"
    if not any(_has_weights(directory, name) for name in _WEIGHT_PATTERNS):
        return "weights"
    if not any(any(directory.glob(pattern)) for pattern in _PREPROCESSOR_PATTERNS):
        return "fast tokenizer"
    return None


def _has_weights(directory: Path, name: str) -> bool:
    index = directory / f"{name}.index.json"
    files = read_json(index)["weight_map"].values() if index.exists() else [name]
    return all((directory / file).exists() for file in files)


def _find_downloaded_model(repository: str) -> Path | None:
    try:
        config = huggingface_hub.try_to_load_from_cache(repository, "config.json")
    except HFValidationError:
        return None
    if isinstance(config, str) and not _find_missing_part(Path(config).parent):
        return Path(config).parent
    return None


def _download_model(repository: str, setting: str) -> Path:
    try:
        info = huggingface_hub.model_info(repository, timeout=HUB_TIMEOUT_SECONDS)
        files = [file.rfilename for file in info.siblings or [] if "/" not in file.rfilename]
        weights = next(
            (w for w in _WEIGHT_PATTERNS.values() if any(Path(f).match(w) for f in files)), ""
        )
        progress.log_note(f"Downloading {repository}.")
        # Weights come last, so a snapshot that has them is whole.
        for patterns in (list(_CONFIG_PATTERNS), [weights]):
            directory = huggingface_hub.snapshot_download(
                repository, allow_patterns=patterns, ignore_patterns="*/*"
            )
    except GatedRepoError as error:
        raise ModelError(
            f"{setting}={repository} is a gated model. Accept its licence at "
            f"https://huggingface.co/{repository}, then {_LOGIN_ADVICE}."
        ) from error
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise ModelError(
            f"{setting}={repository} is neither a directory nor a model on the hub. "
            f"Check the name. If the model is private, {_LOGIN_ADVICE}."
        ) from error
    except Exception as error:
        error_type = choose_error_type(error, ModelError)
        raise error_type(
            f"Cannot download {repository} from the hub ({get_first_line(error)}). "
            f"Check the name and the network, or set {setting} to a local directory."
        ) from error
    return Path(directory)
