"""Imports the objects that users name in their settings."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from redherring.core.errors import ConfigError, require


def add_working_directory_to_path() -> None:
    """Make the modules of the working directory importable. Installed modules take precedence."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def resolve_object(reference: Any, setting: str) -> Any:
    """Return the object that `reference` names as "module:name", or `reference` if not a string.

    An error names it as `setting`.
    """
    if not isinstance(reference, str):
        return reference
    add_working_directory_to_path()
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"Cannot import {setting}={reference} ({error}). Write it as module:name, "
            "with the module installed or in the working directory."
        ) from error


def require_version(setting: str, version: object) -> None:
    """Refuse an empty `version` for `setting`, which usually comes from an unset shell variable."""
    require(
        version is None or str(version).strip(),
        f"{setting} cannot be empty. Give a value, or null to reuse no results.",
    )
