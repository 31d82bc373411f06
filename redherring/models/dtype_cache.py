"""A bounded cache of a model's outputs, which keeps those of each dtype apart."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import torch
from cachetools import LRUCache


class DtypeCache[Key: Hashable, Value]:
    def __init__(self, max_size: int) -> None:
        self._entries: LRUCache[tuple[torch.dtype, Key], Value] = LRUCache(max_size)

    def get_or_compute(
        self,
        dtype: torch.dtype,
        keys: Sequence[Key],
        compute: Callable[[list[Key]], Iterable[Value]],
    ) -> list[Value]:
        """Return the value of each of `keys` in `dtype`. `compute` gets the uncached ones."""
        values = {key: self._entries[dtype, key] for key in keys if (dtype, key) in self._entries}
        if missing := [key for key in dict.fromkeys(keys) if key not in values]:
            for key, value in zip(missing, compute(missing), strict=True):
                values[key] = self._entries[dtype, key] = value
        return [values[key] for key in keys]
