"""Validates a composed config, and builds the experiment that it describes."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from omegaconf import DictConfig, OmegaConf

from redherring.core.errors import ConfigError, RedHerringError, get_first_line, require
from redherring.core.import_utils import add_working_directory_to_path, require_version
from redherring.core.validation import get_field_names, require_known_keys, validate_fields
from redherring.storage.run_result import GROUPS
from redherring.tasks.registry import get_modality, get_task
from redherring.tracking.settings import TrackingSettings

_TARGET = "_target_"
_HYDRA_KEYS = (_TARGET, "_args_", "_convert_", "_isolate_", "_partial_", "_recursive_")


def get_config_directory() -> Path:
    """Return conf/: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "conf" if (package / "conf").is_dir() else package.parent / "conf"


def resolve_settings(config: DictConfig) -> dict[str, Any]:
    """Return `config` as plain values, each converted to the type of the field that takes it."""
    missing = sorted(OmegaConf.missing_keys(config))
    require(not missing, f"Give {' and '.join(f'{key}=...' for key in missing)}")
    settings: Any = OmegaConf.to_container(config, resolve=True)
    experiment_type = get_task(settings.get("modality")).experiment_type
    field_names = get_field_names(experiment_type)
    _validate_keys(settings, field_names)
    for group in GROUPS:
        _validate_group(group, settings.get(group), settings["modality"])
    arguments = {name: settings[name] for name in field_names if not _is_disabled(settings, name)}
    tracking = validate_fields(TrackingSettings, settings["tracking"], "tracking.")
    return settings | _validate_arguments(experiment_type, arguments, "") | {"tracking": tracking}


def build_experiment(settings: dict[str, Any]) -> Any:
    """Instantiate the experiment of `settings["modality"]` and its components."""
    experiment_type = get_task(settings["modality"]).experiment_type
    names = [name for name in get_field_names(experiment_type) if name in settings]
    arguments = {name: _build_component(name, settings[name]) for name in names}
    components = {group: arguments[group] for group in GROUPS if arguments.get(group)}
    validate_fields(experiment_type, components, "")  # a user's class may have the wrong base
    return experiment_type(**arguments)


def _build_component(setting: str, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    try:
        return instantiate(value, _convert_="all") if _TARGET in value else None
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, RedHerringError):
            raise cause from None
        raise ConfigError(f"The settings of {setting} are invalid: {cause or error}") from error


def _is_disabled(settings: dict[str, Any], name: str) -> bool:
    return name not in settings or (name in GROUPS and _TARGET not in settings[name])


def _validate_keys(settings: dict[str, Any], field_names: list[str]) -> None:
    """Hydra accepts any key after a "+", so compare with the keys of the primary configs."""
    defaults: dict[str, Any] = {}
    for path in get_config_directory().glob("*.yaml"):
        defaults |= OmegaConf.to_container(OmegaConf.load(path))  # type: ignore[arg-type]
    require_known_keys(settings, [*defaults, *GROUPS, *field_names], "")
    for section in ("preset", "gate", "tracking"):
        keys = list(defaults[section])
        require(
            isinstance(settings.get(section), dict) and settings[section].keys() >= set(keys),
            f"{section} must be a section with the keys {', '.join(keys)}.",
        )
        require_known_keys(settings[section], keys, f"{section}.")
    for name, value in settings.items():
        if name in field_names and name not in GROUPS and isinstance(value, dict):
            require(_TARGET in value, f"{name} has no {_TARGET}, the class that implements it.")


def _validate_group(group: str, values: Any, modality: str) -> None:
    require(isinstance(values, dict), f"Give {group}=... `--help` lists the options.")
    option = f"{group}={values.get('name')}"
    if _TARGET not in values:
        require(
            values.get("name") == "none" and group not in ("dataset", "classifier"),
            f"{option} has no {_TARGET}. Add `{_TARGET}: module.Class` to its YAML file, or "
            f"choose an option with {group}=... instead of setting {group}.name.",
        )
        require_known_keys(values, ["name"], f"{group}.")
        return
    require_version(f"{group}.version", values.get("version"))
    target_modality = get_modality(str(values[_TARGET]))
    expected = "a text experiment" if target_modality == "text" else f"experiment={target_modality}"
    require(target_modality == modality, f"{option} needs {expected}.")


def _validate_arguments(target: Any, arguments: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Convert the keyword `arguments` of `target`, and those of the components among them."""
    components = {
        name: _validate_component(value, prefix + name)
        for name, value in arguments.items()
        if isinstance(value, dict) and _TARGET in value
    }
    values = {k: v for k, v in arguments.items() if k not in components and k not in _HYDRA_KEYS}
    validated = validate_fields(target, values, prefix) if is_dataclass(target) else {}
    return arguments | validated | components


def _validate_component(values: dict[str, Any], setting: str) -> dict[str, Any]:
    if not str(values[_TARGET]).startswith("redherring."):
        add_working_directory_to_path()
    try:
        target = get_object(values[_TARGET])
    except (ImportError, ValueError) as error:
        reason = get_first_line(error.__cause__ or error)
        raise ConfigError(
            f"Cannot import {setting}.{_TARGET}={values[_TARGET]} ({reason}). Write it as "
            "module.Class, with the module installed or in the working directory."
        ) from error
    return _validate_arguments(target, values, f"{setting}.")
