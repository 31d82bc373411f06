"""Builds every cache key, from named fields.

A component's key holds its `algorithm_version`, which is raised whenever its outputs change;
the golden-output tests enforce that. A class that declares none, such as a user's, is keyed by its
source file instead.
"""

import ast
import dataclasses
import inspect
import uuid
from functools import cache
from pathlib import Path
from typing import Any

from redherring.core.import_utils import require_version
from redherring.core.recipes import Recipe
from redherring.storage.checksums import encode_json, hash_text

# Marks something whose content cannot be hashed, and all that is derived from it.
_VOLATILE_PREFIX = "volatile-6f1d2c-"
_INTERFACE_MODULES = ("builtins", "abc", "typing", Recipe.__module__)


def build_key(**fields: Any) -> str:
    """Return the key of `fields`: JSON values, dataclasses, or objects with `get_cache_fields`."""
    encoded = encode_json(fields, _describe_object)
    return _VOLATILE_PREFIX * (_VOLATILE_PREFIX in encoded) + hash_text(encoded)


def create_volatile_key() -> str:
    """Return a new key, under which nothing is kept after this process exits."""
    return _VOLATILE_PREFIX + uuid.uuid4().hex


def is_volatile(key: str) -> bool:
    """Return whether `key` is, or was built from, a result of `create_volatile_key`."""
    return key.startswith(_VOLATILE_PREFIX)


def build_function_key(function: Any, version: str | int | None) -> str:
    """Return the key of `function`, which is volatile unless it is a name with a `version`.

    A callable may close over anything, so its source cannot show that it is unchanged.
    """
    require_version("version", version)
    if version is None or not isinstance(function, str):
        return create_volatile_key()
    return build_key(working_directory=str(Path.cwd()), function=function, version=str(version))


def _describe_object(value: Any) -> Any:
    if hasattr(value, "get_cache_fields"):
        fields = value.get_cache_fields()
    else:
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Recipe) or hasattr(value, "algorithm_version"):
        return {"versions": _list_class_versions(value.__class__), "fields": fields}
    return fields


@cache  # a source file may be edited while its old code runs
def _list_class_versions(component_type: type) -> list[tuple[str, int | str]]:
    classes = (cls for cls in component_type.__mro__ if cls.__module__ not in _INTERFACE_MODULES)
    return [
        (cls.__qualname__, vars(cls).get("algorithm_version") or _hash_source(cls))
        for cls in classes
    ]


def _hash_source(cls: type) -> str:
    """Hash the file that defines `cls`, without its comments and layout."""
    try:
        source = Path(inspect.getfile(cls)).read_text(encoding="utf-8")
    except OSError, TypeError:  # defined in a notebook
        return create_volatile_key()
    return hash_text(ast.dump(ast.parse(source)))
