"""T5 as a classifier without padding: the packed encoder, one decoder step and the label rows."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from redherring.models import hardware
from redherring.models.backends import attention
from redherring.models.backends.attention import SingleQueryAttention, Spans
from redherring.models.backends.linear import ACTIVATIONS, FastLinear, create_batch
from redherring.models.rows import Row


def is_supported(config: Any) -> bool:
    return config.model_type == "t5" and config.dense_act_fn in ACTIVATIONS


class PackedT5:
    """Products run in `dtype`. The residual sums, which reach 1e5, stay in fp32."""

    def __init__(self, model: Any, label_tokens: Sequence[int], dtype: torch.dtype) -> None:
        config = model.config
        self.model, self.dtype, self.device = model, dtype, model.device
        self.encoder_layers = [_EncoderLayer(b, config, dtype) for b in model.encoder.block]
        self.decoder_layers = [_DecoderLayer(b, config, dtype) for b in model.decoder.block]
        # transformers 5 keeps this setting apart from the tying of weights.
        is_scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        scale = config.d_model**-0.5 if is_scaled else 1
        self.label_weights = model.lm_head.weight[list(label_tokens)] * scale
        self._get_position_bias = cache(self._compute_position_bias)

    def compute_logits(self, rows: Sequence[Row], shift: Tensor | None = None) -> Tensor:
        return functional.linear(self.compute_features(rows, shift), self.label_weights)

    def compute_features(self, rows: Sequence[Row], shift: Tensor | None = None) -> Tensor:
        """Return the decoder's last hidden state at its first step."""
        decoder, batch = self.model.decoder, create_batch(rows, self.device)
        spans = attention.create_spans(batch, self.device)
        blocks = spans.split_blocks(self._run_encoder(spans, shift))
        start = decoder.embed_tokens.weight[self.model.config.decoder_start_token_id]
        hidden = start.repeat(len(batch.lengths), 1)
        for layer in self.decoder_layers:
            layer.update_states(hidden, blocks, spans)
        return _normalize_states(hidden, decoder.final_layer_norm, torch.float32)[: len(rows)]

    def _run_encoder(self, spans: Spans, shift: Tensor | None) -> Tensor:
        encoder = self.model.encoder
        hidden = encoder.embed_tokens(hardware.to_device(spans.batch.ids, self.device))
        if shift is not None:
            hidden += shift
        length = max(64, 1 << (spans.batch.max_length - 1).bit_length())
        biases = spans.prepare_biases(self._get_position_bias(length))
        with hardware.disable_cudnn_attention():
            for layer in self.encoder_layers:
                layer.update_states(hidden, biases, spans)
        dtype = attention.choose_query_dtype(self.dtype, self.device)
        return _normalize_states(hidden, encoder.final_layer_norm, dtype)

    def _compute_position_bias(self, length: int) -> Tensor:
        first_attention = self.model.encoder.block[0].layer[0].SelfAttention
        return first_attention.compute_bias(length, length).to(self.dtype).contiguous()


class _FeedForward:
    def __init__(self, layer: Any, config: Any, dtype: torch.dtype) -> None:
        dense, self.norm, self.dtype = layer.DenseReluDense, layer.layer_norm, dtype
        up = dense.wi_0 if config.is_gated_act else dense.wi
        self.up = FastLinear(up, dtype=dtype, activation=config.dense_act_fn)
        self.gated = FastLinear(dense.wi_1, dtype=dtype) if config.is_gated_act else None
        self.down = FastLinear(dense.wo, dtype=dtype)

    def __call__(self, hidden: Tensor) -> Tensor:
        normalized = _normalize_states(hidden, self.norm, self.dtype)
        inner = self.up(normalized)
        return self.down(inner.mul_(self.gated(normalized)) if self.gated else inner)


class _EncoderLayer:
    def __init__(self, block: Any, config: Any, dtype: torch.dtype) -> None:
        module, self.norm = block.layer[0].SelfAttention, block.layer[0].layer_norm
        self.heads, self.dtype = config.num_heads, dtype
        self.query_key_value = FastLinear(module.q, module.k, module.v, dtype=dtype)
        self.output = FastLinear(module.o, dtype=dtype)
        self.feed_forward = _FeedForward(block.layer[1], config, dtype)

    def update_states(self, hidden: Tensor, biases: Sequence[Tensor], spans: Spans) -> None:
        projected = self.query_key_value(_normalize_states(hidden, self.norm, self.dtype))
        by_head = projected.unflatten(1, (3, self.heads, -1))
        hidden += self.output(spans.attend_with_biases(by_head, biases, scale=1.0))
        hidden += self.feed_forward(hidden)


class _DecoderLayer:
    def __init__(self, block: Any, config: Any, dtype: torch.dtype) -> None:
        self_layer, cross_layer, feed_forward = block.layer
        self_module, cross = self_layer.SelfAttention, cross_layer.EncDecAttention
        self.self_norm, self.cross_norm = self_layer.layer_norm, cross_layer.layer_norm
        self.dtype = dtype
        self.self_value = FastLinear(self_module.v, dtype=dtype)
        self.self_output = FastLinear(self_module.o, dtype=dtype)
        query_dtype = attention.choose_query_dtype(dtype, cross.q.weight.device)
        projections = cross.q, cross.k, cross.v
        self.cross_attention = SingleQueryAttention(projections, config.num_heads, 1.0, query_dtype)
        self.cross_output = FastLinear(cross.o, dtype=dtype)
        self.feed_forward = _FeedForward(feed_forward, config, dtype)

    def update_states(self, hidden: Tensor, encoded: Sequence[Tensor], spans: Spans) -> None:
        # The only position attends to itself alone, so self-attention returns its value.
        normalized = _normalize_states(hidden, self.self_norm, self.dtype)
        hidden += self.self_output(self.self_value(normalized))
        normalized = _normalize_states(hidden, self.cross_norm, self.dtype)
        hidden += self.cross_output(self.cross_attention(normalized, encoded, spans))
        hidden += self.feed_forward(hidden)


def _normalize_states(hidden: Tensor, norm: Any, dtype: torch.dtype) -> Tensor:
    shape = norm.weight.shape
    return functional.rms_norm(hidden, shape, norm.weight, norm.variance_epsilon).to(dtype)
