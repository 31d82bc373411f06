"""The errors that users can fix. Each message names the cause, and is shown without a traceback."""

from collections.abc import Collection
from difflib import get_close_matches


class RedHerringError(Exception):
    """The base class of the errors below."""


class ConfigError(RedHerringError):
    """A setting or an argument is invalid, alone or in combination."""


class DataError(RedHerringError):
    """A data set, an input file or a stored result cannot be used."""


class ModelError(RedHerringError):
    """A model or a user's callable cannot be loaded, or returns invalid outputs."""


class TransientError(RedHerringError):
    """A service is unavailable, so the same command may succeed later."""


def get_first_line(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its class name if it has none."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def require(
    condition: object, message: str, error_type: type[RedHerringError] = ConfigError
) -> None:
    """Raise `error_type` with `message` unless `condition` is true."""
    if not condition:
        raise error_type(message)


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Require that `value`, given for `setting`, is one of `choices`."""
    if value in choices:
        return
    matches = get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {matches[0]!r}?" if matches else ""
    raise ConfigError(f"{setting} cannot be {value!r}.{hint} Choose from: {', '.join(choices)}.")


def require_count(setting: str, value: object, minimum: int = 1) -> None:
    """Require that `value`, given for `setting`, is an integer of at least `minimum`."""
    is_count = isinstance(value, int) and not isinstance(value, bool) and value >= minimum
    require(is_count, f"{setting} must be a whole number of at least {minimum}, not {value!r}.")


def require_fraction(setting: str, value: object) -> None:
    """Require that `value`, given for `setting`, is from 0 to 1."""
    is_fraction = isinstance(value, int | float) and 0 <= value <= 1
    require(is_fraction, f"{setting} must be a number from 0 to 1, not {value!r}.")
