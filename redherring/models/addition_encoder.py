"""A RoBERTa masked language model, read for how well added words fit their context."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from redherring.core.errors import ModelError, require
from redherring.core.types import Floats
from redherring.models import batching, hardware, hub
from redherring.models.backends.linear import FastLinear
from redherring.models.backends.packed import PackedEncoder
from redherring.models.dtype_cache import DtypeCache
from redherring.models.rows import Row, RowBatch, count_tokens, pack_row
from redherring.models.tokens import get_token_limit

_TOKENS_EACH_SIDE = 40
_MAX_ADDED_TOKENS = 12
_CHARACTERS_EACH_SIDE = 16 * _TOKENS_EACH_SIDE  # avoids tokenizing the rest of a long text
_SUGGESTION_COUNT = 60
_CACHED_POSITION_COUNT = 10_000


class Position(NamedTuple):
    """The token ids on each side of a position in a text."""

    left: tuple[int, ...]
    right: tuple[int, ...]


class Prediction(NamedTuple):
    """The model's output for a mask token at a position."""

    state: Floats
    """The input of the output embeddings."""
    log_normalizer: float
    max_log_probability: float
    entropy: float
    word_indices: np.ndarray
    """The most probable entries of `AdditionEncoder.words`."""


class AdditionEncoder:
    """Letter case and spacing are ignored, so every word is read in lower case after a space."""

    def __init__(self, directory: Path, layer: int, device: str = "auto") -> None:
        """Features are read from the hidden states after `layer` layers."""
        from transformers import AutoModelForMaskedLM

        model, missing = hub.load_model(AutoModelForMaskedLM, directory)
        require(
            model.config.model_type == "roberta" and not missing,
            f"guard.model must be a RoBERTa masked language model, which {directory} is not.",
            ModelError,
        )
        self._output_embeddings = model.lm_head.decoder.weight.detach().numpy()
        self._output_biases = model.lm_head.decoder.bias.detach().numpy()
        self._device, self._layer = hardware.choose_device(device), layer
        self._model = model.requires_grad_(False).to(self._device)
        # A "<mask>" that the user typed is read as plain text.
        self._tokenizer = hub.load_tokenizer(directory, split_special_tokens=True)
        self._start, self._end = self._tokenizer.cls_token_id, self._tokenizer.sep_token_id
        free_token_count = get_token_limit(self._tokenizer, model) - _MAX_ADDED_TOKENS - 2
        self._context_length = min(_TOKENS_EACH_SIDE, free_token_count // 2)
        self._encode_word = lru_cache(100_000)(self._tokenize_word)
        self._get_layers = cache(self._prepare_layers)
        self._predictions: DtypeCache[Position, Prediction] = DtypeCache(_CACHED_POSITION_COUNT)
        self._original_states: DtypeCache[Position, Floats] = DtypeCache(_CACHED_POSITION_COUNT)

    @cached_property
    def checksum(self) -> float:
        """Distinguishes this model from another of its shape, whatever its file format."""
        return float(np.abs(self._output_embeddings[:100]).sum(dtype=np.float64))

    @property
    def words(self) -> list[str]:
        """The lower-case words that are one token."""
        return self._vocabulary[0]

    def choose_dtype(self, precision: str) -> torch.dtype:
        """Return the dtype in which `precision` runs on this model's device."""
        return hardware.choose_dtype(precision, self._device, fits_fp16=True)

    def encode_position(self, text: str, offset: int) -> Position:
        """Return the context of the character `offset` in `text`."""
        left = self._encode_text(text[max(0, offset - _CHARACTERS_EACH_SIDE) : offset])
        right = self._encode_text(text[offset : offset + _CHARACTERS_EACH_SIDE])
        return Position(left[-self._context_length :], right[: self._context_length])

    def predict_masks(self, positions: Sequence[Position], precision: str) -> list[Prediction]:
        """Return the prediction for a mask token at each of `positions`, run in `precision`."""
        dtype = self.choose_dtype(precision)

        def compute_predictions(missing: list[Position]) -> list[Prediction]:
            rows = (self._build_row(p, [self._tokenizer.mask_token_id]) for p in missing)
            outputs = batching.run_in_batches(partial(self._run_masked, dtype), rows, self._device)
            width = self._output_embeddings.shape[1]
            states, statistics, indices = np.split(outputs.numpy(), [width, width + 3], axis=1)
            return list(map(Prediction, states, *statistics.T, indices.astype(int), strict=True))

        return self._predictions.get_or_compute(dtype, positions, compute_predictions)

    def compute_prior_features(self, prediction: Prediction, additions: Sequence[str]) -> Floats:
        """Return the features of `additions` at one position that need only its `prediction`."""
        tokens = [self._encode_text(added)[:_MAX_ADDED_TOKENS] for added in additions]
        first = [ids[0] for ids in tokens]
        logits = self._output_embeddings[first] @ prediction.state + self._output_biases[first]
        log_probabilities = logits - prediction.log_normalizer
        is_phrase = np.array([len(added.split()) > 1 for added in additions], np.float32)
        shared = [*prediction.state, prediction.max_log_probability, prediction.entropy]
        return np.column_stack(
            [
                [self._output_embeddings[list(ids)].mean(axis=0) for ids in tokens],
                np.tile(np.array(shared, np.float32), (len(additions), 1)),
                log_probabilities,
                is_phrase,
                is_phrase * log_probabilities,
            ]
        )

    def compute_context_features(
        self, additions: Sequence[tuple[Position, str]], precision: str
    ) -> Floats:
        """Return the features of `additions` that need a forward pass over each edited text.

        They are the added tokens' mean state, and how the addition changes the states of its two
        neighbours and of the whole text.
        """
        dtype = self.choose_dtype(precision)
        spans = [(p, self._encode_text(added)[:_MAX_ADDED_TOKENS]) for p, added in additions]
        edited = self._pool_states(spans, dtype)
        original = self._original_states.get_or_compute(
            dtype,
            [position for position, _ in additions],
            lambda missing: self._pool_states([(p, ()) for p in missing], dtype),
        )
        changes = edited[:, 1:] - np.stack(original)[:, 1:]
        distances = np.log(np.linalg.norm(changes[:, :2], axis=2) + 1e-6)
        return np.column_stack([edited[:, 0], changes.reshape(len(additions), -1), distances])

    def _pool_states(
        self, spans: Sequence[tuple[Position, Sequence[int]]], dtype: torch.dtype
    ) -> Floats:
        """Return the mean states of each span, of its two neighbours and of its whole row."""
        rows = [self._build_row(*span) for span in spans]
        # The positions of a short text share one row, and so one forward pass.
        indices_by_row: dict[Row, list[int]] = {}
        for index, row in enumerate(rows):
            indices_by_row.setdefault(row, []).append(index)
        pooled: list[Any] = [None] * len(rows)

        def run(batch: list[Row]) -> Tensor:
            states = self._get_layers(dtype)[0].compute_token_states(batch, self._layer).cpu()
            for row, offset in zip(batch, RowBatch(batch).bounds, strict=False):
                tokens = states[offset : offset + count_tokens(row)].numpy()
                for index in indices_by_row[row]:
                    start = len(spans[index][0].left) + 1
                    end = start + len(spans[index][1])
                    added = tokens[start : max(end, start + 1)].mean(axis=0)
                    pooled[index] = [added, tokens[start - 1], tokens[end], tokens.mean(axis=0)]
            return torch.empty(len(batch))

        batching.run_in_batches(run, indices_by_row, self._device)
        return np.array(pooled)

    def _run_masked(self, dtype: torch.dtype, rows: list[Row]) -> Tensor:
        (encoder, decoder), head = self._get_layers(dtype), self._model.lm_head
        states = encoder.compute_features(rows, token_id=self._tokenizer.mask_token_id)
        states = head.layer_norm(functional.gelu(head.dense(states)))
        logits = decoder(states.to(dtype)).float()
        log_probabilities = logits.log_softmax(-1)
        statistics = [
            logits.logsumexp(-1),
            log_probabilities.amax(-1),
            -(log_probabilities.exp() * log_probabilities).sum(-1),
        ]
        word_indices = logits[:, self._vocabulary[1]].topk(_SUGGESTION_COUNT).indices
        return torch.column_stack([states, *statistics, word_indices])

    def _prepare_layers(self, dtype: torch.dtype) -> tuple[PackedEncoder, FastLinear]:
        decoder = FastLinear(self._model.lm_head.decoder, dtype=dtype)
        return PackedEncoder(self._model, dtype), decoder

    @cached_property
    def _vocabulary(self) -> tuple[list[str], Tensor]:
        tokens = sorted(self._tokenizer.get_vocab(), key=self._tokenizer.convert_tokens_to_ids)
        stripped = dict.fromkeys(token.removeprefix("\u0120") for token in tokens)  # BPE's space
        words = [word for word in stripped if word.isascii() and word.isalpha() and word.islower()]
        encoded = self._tokenizer([f" {word}" for word in words], add_special_tokens=False)
        ids = {w: row[0] for w, row in zip(words, encoded.input_ids, strict=True) if len(row) == 1}
        return list(ids), torch.tensor(list(ids.values()), device=self._device)

    def _build_row(self, position: Position, added: Sequence[int]) -> Row:
        return pack_row([self._start, *position.left, *added, *position.right, self._end])

    def _encode_text(self, text: str) -> tuple[int, ...]:
        return tuple(token for word in text.lower().split() for token in self._encode_word(word))

    def _tokenize_word(self, word: str) -> list[int]:
        return self._tokenizer.encode(f" {word}", add_special_tokens=False, verbose=False)
