"""Estimates the logits of a long row's variants, by recomputing only the tokens near each change.

Every other token keeps the keys and values that it has in the base row, and its position.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from more_itertools import chunked
from torch import Tensor
from torch.nn import functional

from redherring.core import progress
from redherring.models import hardware
from redherring.models.backends.attention import create_spans
from redherring.models.backends.packed import PackedEncoder
from redherring.models.rows import TOKEN_BYTES, Row, RowBatch

WINDOW_TOKENS = 16
"""The recomputed tokens of each variant, including the row's first and last."""
MIN_ROW_TOKENS = 96
"""In a shorter row, an estimate saves too little."""
_MAX_CHANGED_TOKENS = WINDOW_TOKENS // 2


class Window(NamedTuple):
    """`tokens` replace the base row's from `start` to `stop`. Those before `change_end` keep their
    offset from `start` as their position, and the others their offset from `stop`."""

    tokens: Row
    start: int
    stop: int
    change_end: int


def find_window(base: Row, variant: Row, limit: int) -> Window | None:
    """Return the window round the change from `base` to `variant`, if the change fits in one.

    Neither row is truncated yet. The model reads `limit` tokens, of which the last is special.
    """
    old, new = np.frombuffer(base, np.int32), np.frombuffer(variant, np.int32)
    shared_count, growth = min(len(old), len(new)), len(new) - len(old)
    prefix = _count_equal_tokens(old[:shared_count], new[:shared_count])
    suffix = _count_equal_tokens(old[::-1][: shared_count - prefix], new[::-1])
    size, last = WINDOW_TOKENS - 2, min(len(old), limit) - 1
    change_end = len(new) - suffix
    changed_count = max(change_end, change_end - growth) - prefix
    if changed_count > _MAX_CHANGED_TOKENS or change_end - growth > last or not prefix:
        return None
    start = min(max((prefix + change_end - size) // 2, 1), last + growth - size)
    tokens = variant[start * TOKEN_BYTES : (start + size) * TOKEN_BYTES]
    return Window(tokens, start, start + size - growth, change_end - start)


def _count_equal_tokens(first: np.ndarray, second: np.ndarray) -> int:
    return int(np.append(first != second[: len(first)], True).argmax())


class WindowedEncoder:
    def __init__(self, encoder: PackedEncoder, base: Row) -> None:
        """`base` is the row as the model reads it, after any truncation."""
        self._encoder, self._base = encoder, RowBatch([base])
        self._ends = base[:TOKEN_BYTES], base[-TOKEN_BYTES:]

    def estimate_logits(self, windows: Sequence[Window]) -> Tensor:
        """Return the estimated logits of the base row with each of `windows` in it, on the CPU."""
        outputs = []
        with torch.inference_mode(), hardware.disable_cudnn_attention():
            for batch in chunked(windows, 32 if self._encoder.device.type == "cpu" else 512):
                outputs.append(self._run_windows(batch))
                progress.count_rows(len(batch))
        return torch.cat(outputs).cpu()

    def _run_windows(self, windows: Sequence[Window]) -> Tensor:
        encoder, (first, last) = self._encoder, self._ends
        batch = RowBatch([first + window.tokens + last for window in windows])
        starts, stops, change_ends = np.array([window[1:] for window in windows]).T[:, :, None]
        hidden = encoder.embed_tokens(batch, self._get_positions(starts, stops, change_ends))
        mask = hardware.to_device(self._create_mask(starts, stops), encoder.device)
        for index, (layer, base) in enumerate(zip(encoder.layers, self._projections, strict=True)):
            projected = layer.project_states(hidden).unflatten(0, (len(windows), WINDOW_TOKENS))
            queries = projected[:, :, 0]
            if index == len(encoder.layers) - 1:
                queries, hidden = queries[:, :1], hidden[::WINDOW_TOKENS].contiguous()
            memory = torch.cat([base.expand(len(windows), *base.shape), projected[:, :, 1:]], 1)
            keys, values = memory.permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(
                queries.transpose(1, 2), keys, values, mask
            )
            hidden = layer.feed_forward(attended.transpose(1, 2).reshape(hidden.shape), hidden)
        return encoder.architecture.apply_head(encoder.model, hidden.float())

    @cached_property
    def _projections(self) -> list[Tensor]:
        """The base row's keys and values in each layer, as (tokens, 2, heads, width)."""
        encoder, projections = self._encoder, []
        spans = create_spans(self._base, encoder.device)
        hidden = encoder.embed_tokens(self._base, encoder.compute_positions(self._base))
        for layer in encoder.layers:
            projected = layer.project_states(hidden)
            projections.append(projected[:, 1:])
            hidden = layer.feed_forward(spans.compute_attention(projected), hidden)
        return projections

    def _get_positions(
        self, starts: np.ndarray, stops: np.ndarray, change_ends: np.ndarray
    ) -> np.ndarray:
        offsets = np.arange(WINDOW_TOKENS - 2)
        indices = np.where(offsets < change_ends, starts, stops - len(offsets)) + offsets
        last = self._base.max_length - 1
        indices = np.pad(indices.clip(max=last), [(0, 0), (1, 1)], constant_values=(0, last))
        return self._encoder.compute_positions(self._base)[indices.ravel()]

    def _create_mask(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return which of the base's tokens, then of the window's, each variant attends to."""
        indices = np.arange(self._base.max_length)
        is_kept = (indices < starts) | (indices >= stops)
        is_kept[:, [0, -1]] = False
        return np.pad(is_kept, [(0, 0), (0, WINDOW_TOKENS)], constant_values=True)[:, None, None]
