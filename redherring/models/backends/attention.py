"""Attention within each row of a packed matrix, in which the rows' tokens follow one another."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from redherring.models import hardware
from redherring.models.backends.linear import FastLinear
from redherring.models.rows import RowBatch

_LONG = 96  # tokens
_GPU_ALIGNMENT = 8  # what the fused kernels ask of a head's width and of a mask's length


class Spans:
    """Views a packed matrix as dense blocks: one for each run of rows of equal length."""

    def __init__(self, batch: RowBatch, device: torch.device) -> None:
        self.batch, self.device = batch, device

    def split_blocks(self, packed: Tensor) -> list[Tensor]:
        """From (tokens, ...) to blocks of (rows, length, ...)."""
        parts = packed.split([count * length for count, length in self._block_shapes])
        return [p.unflatten(0, shape) for p, shape in zip(parts, self._block_shapes, strict=True)]

    def join_blocks(self, blocks: Sequence[Tensor]) -> Tensor:
        return torch.cat([block.flatten(0, 1) for block in blocks])

    def mask_padding(self, scores: Tensor) -> Tensor:
        """Exclude padding from attention `scores` of (rows, heads, queries, keys)."""
        return scores

    def compute_attention(self, projected: Tensor) -> Tensor:
        """From (tokens, query/key/value, heads, width) to (tokens, heads * width)."""
        return self.attend_with_biases(projected, [None] * len(self._block_shapes))

    def prepare_biases(self, bias: Tensor) -> list[Tensor]:
        """Fit a `bias` of (1, heads, queries, keys) to each block."""
        return [self.mask_padding(bias[..., :length, :length]) for _, length in self._block_shapes]

    def attend_with_biases(
        self, projected: Tensor, biases: Sequence[Tensor | None], scale: float | None = None
    ) -> Tensor:
        blocks = zip(self.split_blocks(projected), biases, strict=True)
        attended = (_attend_block(block, bias, scale) for block, bias in blocks)
        return self.join_blocks([block.transpose(1, 2).flatten(2) for block in attended])

    def average_states(self, probes: Tensor, blocks: Sequence[Tensor]) -> Tensor:
        """Average each row's states by the softmax of their products with each of its `probes`.

        `probes` and the result are (rows, heads, width).
        """
        parts = zip(probes.split(list(map(len, blocks))), blocks, strict=True)
        return torch.cat(
            [
                self.mask_padding((probe @ block.mT)[:, :, None])[:, :, 0].softmax(-1) @ block
                for probe, block in parts
            ]
        )

    @cached_property
    def _block_shapes(self) -> list[tuple[int, int]]:
        return [(len(list(run)), length) for length, run in groupby(self.batch.lengths.tolist())]


class PaddedSpans(Spans):
    """One padded block, for a GPU, where launching a kernel costs more than a run's work."""

    def __init__(self, batch: RowBatch, device: torch.device) -> None:
        super().__init__(batch, device)
        self._bounds = hardware.to_device(batch.bounds, device)
        self._length = batch.max_length + -batch.max_length % _GPU_ALIGNMENT
        self._block_shapes = [(len(batch.lengths), self._length)]
        indices = self._bounds[:-1, None] + torch.arange(self._length, device=device)
        self._is_padding = (indices >= self._bounds[1:, None])[:, None, None]
        self._padded_indices = indices.minimum(self._bounds[1:, None] - 1)

    def split_blocks(self, packed: Tensor) -> list[Tensor]:
        padded = packed.index_select(0, self._padded_indices.flatten())
        return [padded.unflatten(0, self._padded_indices.shape)]

    def join_blocks(self, blocks: Sequence[Tensor]) -> Tensor:
        return blocks[0].flatten(0, 1).index_select(0, self._packed_indices)

    def mask_padding(self, scores: Tensor) -> Tensor:
        return torch.where(self._is_padding, -torch.inf, scores)

    def compute_attention(self, projected: Tensor) -> Tensor:
        if not projected.is_cuda or projected.shape[-1] % _GPU_ALIGNMENT:
            mask = self.mask_padding(projected.new_zeros(()))
            return self.attend_with_biases(projected, [mask])
        bounds, length = self._bounds, self.batch.max_length
        attended = torch.ops.aten._efficient_attention_forward(
            *projected[None].unbind(2), None, bounds, bounds, length, length, 0.0, 0
        )
        return attended[0][0].flatten(1)

    @cached_property
    def _packed_indices(self) -> Tensor:
        is_real = np.arange(self._length) < self.batch.lengths[:, None]
        return hardware.to_device(np.flatnonzero(is_real), self.device)


def create_spans(batch: RowBatch, device: torch.device) -> Spans:
    return Spans(batch, device) if device.type == "cpu" else PaddedSpans(batch, device)


class SingleQueryAttention:
    """Attention for one query a row, without any token's key or value.

    A query times the key weights can score raw hidden states, and the value weights can be
    applied after averaging them. The key bias adds the same to each score, so it drops out.
    """

    def __init__(
        self, layers: Sequence[nn.Linear], heads: int, scale: float, dtype: torch.dtype
    ) -> None:
        """`layers` are the query, key and value projections."""
        query, key, value = layers
        self.dtype, self.scale = dtype, scale
        self.query = FastLinear(query, dtype=dtype)
        self.key_weights, self.value_weights = (
            layer.weight.unflatten(0, (heads, -1)).to(dtype) for layer in (key, value)
        )
        self.value_bias = 0.0 if value.bias is None else value.bias.to(dtype)

    def __call__(self, states: Tensor, blocks: Sequence[Tensor], spans: Spans) -> Tensor:
        """`states` has one query state a row, and `blocks` the states that it attends to."""
        queries = self.query(states.to(self.dtype)).unflatten(1, (len(self.key_weights), -1))
        probes = torch.einsum("rhd,hdw->rhw", queries * self.scale, self.key_weights)
        averages = spans.average_states(probes, [block.to(self.dtype) for block in blocks])
        values = torch.einsum("rhw,hdw->rhd", averages, self.value_weights).flatten(1)
        return (values + self.value_bias).to(states.dtype)


def choose_query_dtype(dtype: torch.dtype, device: torch.device) -> torch.dtype:
    """The dtype for `SingleQueryAttention`. On a CPU, its small products gain nothing from bf16."""
    return torch.float32 if device.type == "cpu" else dtype


def _attend_block(block: Tensor, bias: Tensor | None, scale: float | None) -> Tensor:
    query, key, value = block.permute(2, 0, 3, 1, 4)
    rows, _, length, width = query.shape
    # On a CPU the fused kernel gains nothing from bf16, and loses on a single long text.
    if query.is_cpu and length >= _LONG and (rows == 1 or query.dtype == torch.bfloat16):
        scores = query * (scale or width**-0.5) @ key.mT
        return (scores if bias is None else scores.add_(bias)).softmax(-1) @ value
    return functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
