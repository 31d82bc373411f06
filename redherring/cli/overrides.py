"""Rewrites command-line arguments that Hydra would refuse or misread."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from redherring.storage.run_result import GROUPS

# Hydra would parse 1.10 as the float 1.1, and these settings are strings.
_STRING_KEY = re.compile(r"\+{0,2}(\w+\.(version|name)|tracking\.experiment)")
_NUMBER = re.compile(r"[+-]?(\.?\d[\d_.]*(e[+-]?\d+)?|inf|nan)", re.IGNORECASE)
_LIST_ELEMENT = re.compile(r"""'[^']*'|"[^"]*"|[^,\s](?:[^,]*[^,\s])?""")


def normalize_arguments(arguments: Sequence[str]) -> list[str]:
    """Return `arguments` in a form that Hydra parses as the user meant them."""
    quoted = (
        _quote_numeric_strings(_quote_unparsable_value(_resolve_sweep_directory(argument)))
        for argument in arguments
    )
    return [part for argument in quoted for part in _prepend_first_option(argument)]


def build_shard_sweep(arguments: list[str]) -> list[str] | None:
    """Return the sweep that `shards=K` in `arguments` stands for, unless they select a shard."""
    settings = dict(argument.partition("=")[::2] for argument in arguments)
    shard_count = settings.get("shards", "")
    if not shard_count.isdecimal() or int(shard_count) < 2 or "shard" in settings:
        return None
    index = arguments.index(f"shards={shard_count}")
    sweep = [f"shard=range({shard_count})", "hydra.sweep.subdir=shards/${hydra.job.num}"]
    return ["--multirun", *arguments[:index], *sweep, *arguments[index:]]


def _resolve_sweep_directory(argument: str) -> str:
    key, _, directory = argument.partition("=")
    is_literal_path = key == "hydra.sweep.dir" and not directory.startswith(("$", "'", '"'))
    return f"{key}={Path(directory).absolute()}" if is_literal_path else argument


def _quote_unparsable_value(argument: str) -> str:
    """Hydra's grammar rejects an unquoted value that has an accent, an apostrophe or an "="."""
    key, equals, value = argument.partition("=")
    if argument.startswith("-") or not equals:
        return argument
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException:
        if value.startswith("[") and value.endswith("]"):
            elements = _LIST_ELEMENT.findall(value[1:-1])
            quoted = (item if _is_quoted(item) else _quote_value(item) for item in elements)
            return f"{key}=[{','.join(quoted)}]"
        return f"{key}={_quote_value(value)}"
    return argument


def _quote_numeric_strings(argument: str) -> str:
    """Quote each numeric value of a string setting, so that it keeps its spelling."""
    key, equals, values = argument.partition("=")
    if not _STRING_KEY.fullmatch(key) or values.startswith(("'", '"', "$")):
        return argument
    quoted = (
        _quote_value(value.strip()) if _NUMBER.fullmatch(value.strip()) else value
        for value in values.split(",")
    )
    return key + equals + ",".join(quoted)


def _prepend_first_option(argument: str) -> list[str]:
    """Hydra checks a sweep's settings against the default option, unless another comes first."""
    group, _, options = argument.partition("=")
    first_option, comma, _ = options.partition(",")
    is_swept = group in GROUPS and comma and first_option.isidentifier()
    return [f"{group}={first_option}", argument] if is_swept else [argument]


def _is_quoted(value: str) -> bool:
    return value[0] == value[-1] and value[0] in "'\""


def _quote_value(value: str) -> str:
    escaped = value.replace('"', '\\"')
    return f'"{escaped}"'
