"""Tells a network failure, which may succeed on retry, from a permanent error."""

from http import HTTPStatus

from redherring.core.errors import RedHerringError, TransientError

# Which of these huggingface_hub raises depends on its version, so none of them is imported.
_HTTP_CLIENT_PACKAGES = ("httpx", "httpx2", "requests")


def is_network_failure(error: BaseException) -> bool:
    """Return whether `error` or its cause is a failed connection, a timeout, a 429 or a 5xx."""
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    package = type(error).__module__.partition(".")[0]
    if package in _HTTP_CLIENT_PACKAGES or isinstance(error, ConnectionError | TimeoutError):
        return True
    return error.__cause__ is not None and is_network_failure(error.__cause__)


def choose_error_type(error: Exception, default: type[RedHerringError]) -> type[RedHerringError]:
    """Return TransientError if `error` is a network failure, and otherwise `default`."""
    return TransientError if is_network_failure(error) else default
