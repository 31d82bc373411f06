"""Token rows as bytes, which Python slices, joins and hashes without touching each token."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

type Row = bytes
"""One int32 for each token: its id in the low 24 bits, and its token type above them."""

TOKEN_BYTES = 4
_TYPE_SHIFT = 24


def pack_row(ids: Iterable[int], types: Sequence[int] | None = None) -> Row:
    """Return the row of the token `ids` and their token `types`."""
    if types and any(types):
        ids = (token | kind << _TYPE_SHIFT for token, kind in zip(ids, types, strict=True))
    return array("i", ids).tobytes()


def count_tokens(row: Row) -> int:
    return len(row) // TOKEN_BYTES


class RowBatch:
    """The tokens of `rows` in flat arrays. Row i lies from `bounds[i]` to `bounds[i + 1]`."""

    def __init__(self, rows: Sequence[Row]) -> None:
        tokens = np.frombuffer(b"".join(rows), np.int32)
        self.ids = tokens & ((1 << _TYPE_SHIFT) - 1)
        self.types = tokens >> _TYPE_SHIFT
        self.lengths = np.fromiter(map(len, rows), np.int32, len(rows)) // TOKEN_BYTES
        self.bounds = np.zeros(len(rows) + 1, np.int32)
        self.lengths.cumsum(out=self.bounds[1:])

    @cached_property
    def max_length(self) -> int:
        return int(self.lengths.max())
