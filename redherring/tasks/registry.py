"""Finds the task of a modality, and imports it on demand, since speech and face are extras."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from redherring.core.errors import require, require_choice

if TYPE_CHECKING:  # it imports torch, which `--help` must not load
    from redherring.tasks.protocol import Task

# By modality, the modules that its extra installs.
_REQUIRED_MODULES = {"text": (), "speech": ("soundfile", "jiwer"), "face": ("PIL",)}
MODALITIES = tuple(_REQUIRED_MODULES)


def get_task(modality: str) -> Task[Any]:
    """Return the task of `modality`, which is text, speech or face."""
    require_choice("modality", modality, MODALITIES)
    require(
        all(map(find_spec, _REQUIRED_MODULES[modality])),
        f"experiment={modality} needs its extra. In the project directory, run: "
        f"pip install '.[{modality}]'",
    )
    return import_module(f"redherring.tasks.{modality}.task").TASK


def get_modality(target: str) -> str:
    """Return the modality of the class with the dotted name `target`. A user's class is text."""
    matches = (name for name in MODALITIES if target.startswith(f"redherring.tasks.{name}."))
    return next(matches, "text")
