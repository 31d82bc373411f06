"""Caches the items that have a result, and leaves the others for a later run."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from redherring.storage import cache


class _IncompleteError(Exception):
    """Ends `cache.map_cached`, which expects a result for every item."""


def map_cached_with_failures[Item: Hashable](
    stage: str,
    key: str,
    items: Sequence[Item],
    compute: Callable[[list[Item]], Iterable[tuple[Item, Any]]],
    title: str,
) -> list[Any]:
    """As `cache.map_cached`, but a result of None is a failure: it is returned, and not stored."""
    failed: set[Item] = set()

    def compute_successes(missing: list[Item]) -> Iterator[tuple[Item, Any]]:
        for item, result in compute(missing):
            if result is None:
                failed.add(item)
            else:
                yield item, result
        if not failed.isdisjoint(missing):
            raise _IncompleteError

    while True:  # a second pass reads back what the first one stored
        remaining = [item for item in items if item not in failed]
        with suppress(_IncompleteError):
            results = iter(cache.map_cached(stage, key, remaining, compute_successes, title))
            return [None if item in failed else next(results) for item in items]
