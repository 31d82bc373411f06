"""A BERT-style encoder without padding: all tokens of a batch form one matrix."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from redherring.core.errors import ModelError
from redherring.models import hardware
from redherring.models.backends import attention
from redherring.models.backends.architectures import get_activation_name, get_architecture
from redherring.models.backends.attention import SingleQueryAttention, Spans
from redherring.models.backends.linear import FastLinear, create_batch
from redherring.models.rows import Row, RowBatch
from redherring.models.tokens import get_padding_position


class PackedEncoder:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        architecture = get_architecture(model.config)
        if architecture is None:
            raise ModelError(
                f"{model.name_or_path} must be a BERT, RoBERTa, ALBERT or DistilBERT encoder."
            )
        base = model.base_model
        self.model, self.architecture, self.dtype, self.device = (
            model,
            architecture,
            dtype,
            model.device,
        )
        self.embeddings = base.embeddings
        self.padding_position = get_padding_position(model)
        # ALBERT widens its narrow embeddings, and runs the same layer many times.
        widen = getattr(getattr(base, "encoder", None), "embedding_hidden_mapping_in", None)
        self.widen = widen and FastLinear(widen, dtype=dtype)
        modules = architecture.list_layers(base)
        packed = {m: _Layer(architecture.get_parts(m), model.config, dtype) for m in set(modules)}
        self.layers = [packed[module] for module in modules]

    def compute_logits(self, rows: Sequence[Row], shift: Tensor | None = None) -> Tensor:
        """Return the logits of `rows`, with `shift` added to each input embedding."""
        return self.architecture.apply_head(self.model, self.compute_features(rows, shift))

    def compute_features(
        self, rows: Sequence[Row], shift: Tensor | None = None, token_id: int | None = None
    ) -> Tensor:
        """Return each row's last hidden state at its first token, or at its one `token_id`.

        The last layer computes no other position.
        """
        hidden, spans = self._run_layers(self.layers[:-1], rows, shift)
        positions = spans.batch.bounds[:-1].astype(np.int64)
        if token_id is not None:
            positions[: len(rows)] = np.flatnonzero(spans.batch.ids == token_id)[: len(rows)]
        states = hidden[hardware.to_device(positions, self.device)]
        return self.layers[-1].compute_at(states, hidden, spans)[: len(rows)].float()

    def compute_mean_states(self, rows: Sequence[Row]) -> Tensor:
        """Return the mean last hidden state of each of `rows`."""
        hidden, spans = self._run_layers(self.layers, rows, None)
        uniform = torch.zeros(len(spans.batch.lengths), 1, hidden.shape[1], device=self.device)
        return spans.average_states(uniform, spans.split_blocks(hidden.float()))[: len(rows), 0]

    def compute_token_states(self, rows: Sequence[Row], layer_count: int) -> Tensor:
        """Return the states of all tokens of `rows` in one matrix, after `layer_count` layers."""
        return self._run_layers(self.layers[:layer_count], rows, None)[0].float()

    def _run_layers(
        self, layers: list[_Layer], rows: Sequence[Row], shift: Tensor | None
    ) -> tuple[Tensor, Spans]:
        spans = attention.create_spans(create_batch(rows, self.device), self.device)
        hidden = self.embed_tokens(spans.batch, self.compute_positions(spans.batch), shift)
        with hardware.disable_cudnn_attention():
            for layer in layers:
                hidden = layer(hidden, spans)
        return hidden, spans

    def embed_tokens(
        self, batch: RowBatch, positions: np.ndarray, shift: Tensor | None = None
    ) -> Tensor:
        """Return the first layer's input for `batch`, whose tokens have `positions`."""
        tables, indices = self.embeddings, [batch.ids, batch.types, positions]
        ids, types, position_ids = hardware.to_device(
            np.stack(indices, dtype=np.int32), self.device
        )
        hidden = tables.word_embeddings(ids)
        if shift is not None:
            hidden += shift
        if hasattr(tables, "token_type_embeddings"):
            hidden += tables.token_type_embeddings(types)
        hidden += tables.position_embeddings(position_ids)
        hidden = tables.LayerNorm(hidden).to(self.dtype)
        return self.widen(hidden) if self.widen else hidden

    def compute_positions(self, batch: RowBatch) -> np.ndarray:
        """Return each token's index into the position embeddings."""
        starts = batch.bounds[:-1].repeat(batch.lengths)
        if self.padding_position is None:
            return np.arange(len(starts), dtype=np.int32) - starts
        is_real = batch.ids != self.padding_position
        real_before = is_real.cumsum() - is_real
        return (real_before - real_before[starts] + 1) * is_real + self.padding_position


class _Layer:
    def __init__(self, parts: tuple[Any, ...], config: Any, dtype: torch.dtype) -> None:
        *self.projections, output, attention_norm, up, down, output_norm = parts
        self.heads, self.dtype = config.num_attention_heads, dtype
        self.output = FastLinear(output, dtype=dtype)
        self.up = FastLinear(up, dtype=dtype, activation=get_activation_name(config))
        self.down = FastLinear(down, dtype=dtype)
        self.attention_norm, self.output_norm = (
            (norm.normalized_shape, norm.weight.to(dtype), norm.bias.to(dtype), norm.eps)
            for norm in (attention_norm, output_norm)
        )

    def __call__(self, hidden: Tensor, spans: Spans) -> Tensor:
        return self.feed_forward(spans.compute_attention(self.project_states(hidden)), hidden)

    def project_states(self, hidden: Tensor) -> Tensor:
        """From (tokens, width) to (tokens, query/key/value, heads, head width)."""
        return self._query_key_value(hidden).unflatten(1, (3, self.heads, -1))

    def compute_at(self, states: Tensor, hidden: Tensor, spans: Spans) -> Tensor:
        """Return the layer's output for `states`, which holds one state of each row of `hidden`."""
        attended = self._single_query(states, spans.split_blocks(hidden), spans)
        return self.feed_forward(attended, states)

    @cached_property
    def _query_key_value(self) -> FastLinear:
        return FastLinear(*self.projections, dtype=self.dtype)

    @cached_property
    def _single_query(self) -> SingleQueryAttention:
        weight = self.projections[0].weight
        dtype = attention.choose_query_dtype(self.dtype, weight.device)
        scale = (len(weight) // self.heads) ** -0.5
        return SingleQueryAttention(self.projections, self.heads, scale, dtype)

    def feed_forward(self, attended: Tensor, hidden: Tensor) -> Tensor:
        hidden = functional.layer_norm(
            self.output.add_to_residual(attended, hidden), *self.attention_norm
        )
        return functional.layer_norm(
            self.down.add_to_residual(self.up(hidden), hidden), *self.output_norm
        )
