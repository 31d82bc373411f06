"""Validates settings against the type annotations of the dataclasses that take them."""

from annotationlib import Format
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from difflib import get_close_matches
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from redherring.core.errors import ConfigError, require

_PYDANTIC_CONFIG = ConfigDict(
    allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True
)


def require_known_keys(keys: Collection[str], known_keys: Collection[str], prefix: str) -> None:
    """Raise for the first of `keys` that is not in `known_keys`, named as `prefix` + key."""
    for key in keys:
        if key not in known_keys:
            matches = get_close_matches(str(key), known_keys, n=1)
            hint = f" Did you mean {prefix}{matches[0]}?" if matches else ""
            raise ConfigError(f"There is no setting {prefix}{key}.{hint}")


def get_field_names(dataclass_type: Any) -> list[str]:
    """Return the fields that the constructor of `dataclass_type` takes."""
    return [field.name for field in fields(dataclass_type) if field.init]


def validate_fields(dataclass_type: Any, values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """Return `values` converted to the field types of `dataclass_type`: "no" becomes False.

    Dataclass instances among them are validated too. Errors name a setting as `prefix` + name.
    """
    require_known_keys(values, get_field_names(dataclass_type), prefix)
    annotations = get_type_hints(dataclass_type, include_extras=True, format=Format.FORWARDREF)
    defaults = {field.name: field.default for field in fields(dataclass_type)}
    return dict(values) | {
        name: _validate_value(value, annotations[name], prefix + name)
        for name, value in values.items()
        if value is not defaults[name]  # such as `limit: int = None`
    }


def _validate_component(component: Any, setting: str) -> Any:
    """Return the dataclass instance `component` with converted fields."""
    values = {name: getattr(component, name) for name in get_field_names(component)}
    validated = validate_fields(type(component), values, f"{setting}.")
    changes = {name: value for name, value in validated.items() if value is not values[name]}
    return replace(component, **changes) if changes else component


def _validate_value(value: Any, annotation: Any, setting: str) -> Any:
    if annotation is Any:
        return value
    if is_dataclass(value) and not isinstance(value, type):
        value = _validate_component(value, setting)
    member_types = get_args(annotation)
    if isinstance(value, bool) and str in member_types and bool not in member_types:
        value = str(value).lower()  # a label named "true", which Hydra parses as a boolean
    try:
        # In a tuple, since pydantic takes no config for a bare dataclass.
        adapter: TypeAdapter[Any] = TypeAdapter(tuple[annotation], config=_PYDANTIC_CONFIG)
        [converted] = adapter.validate_python((value,))
    except ValidationError as error:
        reasons = dict.fromkeys(detail["msg"] for detail in error.errors())
        raise ConfigError(f"{setting} cannot be {value!r:.80}. {'. '.join(reasons)}.") from None
    except PydanticUserError, SchemaError:  # a protocol, or a name only a type checker imports
        return value
    return _apply_scalar_conversions(value, converted, setting)


def _apply_scalar_conversions(value: Any, converted: Any, setting: str) -> Any:
    """Take only scalars from `converted`, so that `value` stays serializable as it was."""
    if type(value) in (list, tuple) and isinstance(converted, list | tuple):
        pairs = zip(value, converted, strict=True)
        return type(value)(_apply_scalar_conversions(*pair, setting) for pair in pairs)
    if isinstance(value, dict) and isinstance(converted, dict):
        items = zip(value.items(), converted.values(), strict=True)
        return {key: _apply_scalar_conversions(old, new, setting) for (key, old), new in items}
    is_unchanged = type(converted) is type(value) or (type(value), type(converted)) == (int, float)
    if is_unchanged or type(converted) not in (bool, int, float, str):
        return value
    require(not isinstance(value, bool), f"{setting} must be a number, not {value!r}.")
    require(
        not (isinstance(value, float) and isinstance(converted, str)),
        f"{setting} must be a string, but it was parsed as the number {value!r}. Quote it.",
    )
    return converted
