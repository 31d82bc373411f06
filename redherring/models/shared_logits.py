"""Keeps a classifier's logits across a sweep's jobs, which send it many of the same candidates."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from redherring.models.logit_cache import LogitCache

type SharedLogits = defaultdict[Hashable, LogitCache]
"""By dtype."""

_is_shared = ContextVar("is_shared", default=False)


@contextmanager
def share_logits(is_enabled: bool = True) -> Iterator[None]:
    """If `is_enabled`, classifiers opened in such blocks share the last model's logits."""
    with _is_shared.set(is_enabled):
        yield


def get_shared_logits(*model_key: Hashable) -> SharedLogits | None:
    """Return the caches of the model that `model_key` identifies, or None outside a block."""
    return _get_caches(model_key) if _is_shared.get() else None


@lru_cache(maxsize=1)
def _get_caches(_model_key: Hashable) -> SharedLogits:
    return defaultdict(LogitCache)
