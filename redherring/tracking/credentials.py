"""Keeps the credentials in the tracking URI out of messages and log files."""

import os
import re
from urllib.parse import quote, quote_plus, unquote

from redherring.tracking.store import get_database_path

# Parsers differ on which "@" ends a password that is not percent-encoded.
_URI_PASSWORDS = (re.compile(r"://[^:/@]*:(.+)@"), re.compile(r"://[^:/@]*:([^@]+)@"))
_URI_SECRET_PARAMETER = re.compile(r"[?&;][^=&;]*(?:pass|pwd|secret|token)[^=&;]*=([^&]+)", re.I)


def may_hold_credentials(uri: str) -> bool:
    """Return whether the tracking `uri` has a user name or a query."""
    return not get_database_path(uri) and ("@" in uri or "?" in uri)


def remove_credentials(url: str) -> str:
    """Return the HTTP `url` without its user name, password and query."""
    scheme, _, location = url.partition("://")
    return f"{scheme}://{location.rpartition('@')[2].partition('?')[0]}"


def redact_credentials(text: str) -> str:
    """Return `text` with "***" for each secret in MLFLOW_TRACKING_URI, percent-encoded or not."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if not may_hold_credentials(uri):
        return text
    patterns, spellings = (*_URI_PASSWORDS, _URI_SECRET_PARAMETER), set()
    for secret in (match for pattern in patterns for match in pattern.findall(uri)):
        decoded = unquote(secret)
        spellings |= {secret, decoded, quote(secret), quote(decoded), quote_plus(decoded)}
        spellings.add(repr(decoded)[1:-1])
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return text
