"""The model that a fitted defence's state names by its directory and checksum."""

from pathlib import Path

from redherring.core.errors import ModelError, require
from redherring.core.recipes import MODEL_DIRECTORY_KEY
from redherring.core.types import State
from redherring.models import hub

FINGERPRINT_KEY = "model_fingerprint"


def describe_model(model_directory: Path) -> State:
    """Return the entries of a state that name the model in `model_directory`."""
    fingerprint = hub.fingerprint_model(model_directory)
    return {MODEL_DIRECTORY_KEY: str(model_directory), FINGERPRINT_KEY: fingerprint}


def holds_model(directory: Path, state: State) -> bool:
    """Return whether `directory` holds the model that `state` names, or a copy of it."""
    return directory.is_dir() and state.get(FINGERPRINT_KEY) in (
        None,
        hub.fingerprint_model(directory),
    )


def locate_state_model(state: State) -> Path:
    """Return the directory of the model that `state` names. Raise if it is gone or changed."""
    directory = Path(state[MODEL_DIRECTORY_KEY])
    require(
        holds_model(directory, state),
        f"The defence's model is no longer in {directory}. Repeat the run, and keep a copy with "
        "`redherring export`.",
        ModelError,
    )
    return directory
