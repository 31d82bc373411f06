"""Posts JSON to one URL, with retries, a rate limit and a cap on the number of requests."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import tenacity

from redherring.core.errors import ConfigError, ModelError, TransientError, require, require_count

_MAX_RETRY_AFTER_SECONDS = 600
_MAX_BACKOFF_SECONDS = 30
_SPACING = 1.1  # above 1, since a delayed request reaches the server closer to the next ones
_RETRIED_STATUSES = (408, 409, 425, 429)  # and 5xx
_REJECTED_TEXT_STATUSES = (400, 413, 422)
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_CREDENTIAL_WORDS = ("auth", "key", "token", "secret", "password", "cookie", "signature")
_KEY_ADVICE = (
    "Settings are stored with the run, so put the key in an environment variable and set "
    "detector.key_variable to its name. detector.key_header names its header."
)


class RequestError(Exception):
    """One request has no usable reply, although others may."""


class _RetryableError(RequestError):
    """The same request may succeed later."""


def refuse_credentials(address: str, header_names: Iterable[str]) -> None:
    """Raise ConfigError if the URL `address` or one of `header_names` seems to hold a secret."""
    url = _parse_url(address)
    names = [str(name).casefold() for name in (*url.params, *header_names)]
    require(
        not (url.userinfo or any(word in name for name in names for word in _CREDENTIAL_WORDS)),
        f"detector.url or detector.headers seems to hold a credential. {_KEY_ADVICE}",
    )


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """conf/detector/http.yaml describes the settings."""

    algorithm_version = 1

    url: str
    headers: dict[str, str] = field(default_factory=dict)
    key_variable: str | None = None
    key_header: str = "Authorization"
    allow_unencrypted_key: bool = False
    timeout: float = 30
    retries: int = 6
    backoff: float = 0.5
    concurrency: int = 4
    rate_limit: float = 5
    max_requests: int = 10_000

    def __post_init__(self) -> None:
        url = _parse_url(self.url)
        refuse_credentials(self.url, self.headers)
        require(
            self.key_variable is None or self.key_variable.isidentifier(),
            f"detector.key_variable is not the name of a variable. {_KEY_ADVICE}",
        )
        is_protected = url.scheme == "https" or url.host in _LOOPBACK_HOSTS
        require(
            is_protected or self.key_variable is None or self.allow_unencrypted_key,
            f"The key would travel to {url.host} unencrypted. Use https, or set "
            "detector.allow_unencrypted_key=true on a network that you trust.",
        )
        for name in ("timeout", "backoff", "rate_limit"):
            require(getattr(self, name) > 0, f"detector.{name} must be above 0.")
        for name, minimum in (("retries", 0), ("concurrency", 1), ("max_requests", 1)):
            require_count(f"detector.{name}", getattr(self, name), minimum)


class JsonClient:
    """Threads may share one."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.request_count = 0
        self.stop_event = threading.Event()
        """While it is set, waiting requests fail at once."""
        self._endpoint, self._key = endpoint, _read_key(endpoint.key_variable)
        headers = dict(endpoint.headers)
        if self._key:
            is_bearer = endpoint.key_header.casefold() == "authorization"
            headers[endpoint.key_header] = f"Bearer {self._key}" if is_bearer else self._key
        limits = httpx.Limits(max_connections=endpoint.concurrency)
        self._client = httpx.Client(
            headers=headers, timeout=endpoint.timeout, limits=limits, follow_redirects=False
        )
        self._lock = threading.Lock()
        self._next_request_time = self._retry_after_time = 0.0

    def post_json(self, body: Any) -> Any:
        """Return the decoded reply to `body`. Raise `RequestError` once the retries are spent."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_RetryableError),
            stop=tenacity.stop_after_attempt(self._endpoint.retries + 1),
            wait=tenacity.wait_exponential(self._endpoint.backoff, _MAX_BACKOFF_SECONDS),
            sleep=self._sleep_unless_stopped,
            reraise=True,
        )
        return retrying(self._post_once, body)

    def redact_key(self, message: str) -> str:
        """Return `message` without the key, which a server may echo."""
        return message.replace(self._key, "***") if self._key else message

    def _post_once(self, body: Any) -> Any:
        self._wait_for_turn()
        try:
            response = self._client.post(self._endpoint.url, json=body)
        except httpx.RequestError as error:
            raise _RetryableError(self.redact_key(f"{type(error).__name__}: {error}")) from None
        if not response.is_success:
            raise self._create_status_error(response)
        try:
            return response.json()
        except ValueError:
            raise RequestError("the reply is not JSON") from None

    def _wait_for_turn(self) -> None:
        with self._lock:
            require(
                self.request_count < self._endpoint.max_requests,
                f"The run has sent all of its detector.max_requests={self.request_count} requests.",
                TransientError,
            )
            # Another thread may receive a Retry-After during the wait.
            while (delay := self._get_earliest_time() - time.monotonic()) > 0:
                self._sleep_unless_stopped(delay)
            self._next_request_time = time.monotonic() + _SPACING / self._endpoint.rate_limit
            self.request_count += 1

    def _get_earliest_time(self) -> float:
        return max(self._next_request_time, self._retry_after_time)

    def _sleep_unless_stopped(self, seconds: float) -> None:
        if self.stop_event.wait(seconds):
            raise RequestError("the request was cancelled")

    def _create_status_error(self, response: httpx.Response) -> Exception:
        code, status = response.status_code, f"status {response.status_code}"
        if code in (401, 403):  # whose body may quote a part of the key
            return ModelError(f"detector.url gave {status}. Check the key. {_KEY_ADVICE}")
        if 300 <= code < 400:
            return ModelError(
                f"detector.url gave {status}. Redirects are not followed, since they would pass "
                "on the key and the texts. Set detector.url to the final address."
            )
        description = f"{status}: {self.redact_key(response.text)!r:.200}"
        if code in _RETRIED_STATUSES or response.is_server_error:
            self._pause_requests(_parse_retry_after(response.headers.get("Retry-After", "")))
            return _RetryableError(description)
        if code in _REJECTED_TEXT_STATUSES:
            return RequestError(description)
        return ModelError(f"detector.url gave {description}.")

    def _pause_requests(self, seconds: float) -> None:
        require(
            seconds <= _MAX_RETRY_AFTER_SECONDS,
            f"detector.url accepts no request for {seconds:,.0f} seconds (Retry-After).",
            TransientError,
        )
        self._retry_after_time = max(self._retry_after_time, time.monotonic() + seconds)


def _parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return parsed
    raise ConfigError("detector.url must be a full URL that starts with http:// or https://.")


def _read_key(variable: str | None) -> str | None:
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    require(key, "The environment variable that detector.key_variable names is unset or empty.")
    require(key.isascii() and key.isprintable(), f"{variable} has characters that no key has.")
    return key


def _parse_retry_after(value: str) -> float:
    """Return the seconds to wait for `value`, which is a number or an HTTP date, or else 0."""
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
