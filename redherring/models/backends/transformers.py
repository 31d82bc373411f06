"""A classifier's own forward pass, for any architecture and wherever gradients are needed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from redherring.models.backends import generative
from redherring.models.hardware import to_device
from redherring.models.rows import Row, RowBatch
from redherring.models.tokens import Encoder

# Right padding leaves these architectures' logits unchanged. In others, such as ConvBERT, FNet,
# XLNet and decoders, it may not, so only rows of equal length share a batch.
PADDING_INVARIANT_TYPES = frozenset(
    "albert bert camembert deberta deberta-v2 distilbert electra modernbert mpnet roberta "
    "xlm-roberta".split()
)


@dataclass(frozen=True)
class TransformersBackend:
    model: Any
    encoder: Encoder
    label_tokens: list[int] | None = None
    """Given for a generative T5."""

    @property
    def pooled_position(self) -> int:
        """The position of the last hidden state that the head reads, in an unpadded row."""
        config = self.model.config
        is_decoder = hasattr(self.model, "score") or config.model_type == "ctrl"
        summarizes_last = getattr(config, "summary_type", None) == "last"
        reads_end_token = config.is_encoder_decoder and not self.label_tokens
        return -1 if is_decoder or summarizes_last or reads_end_token else 0

    def compute_logits(self, rows: Sequence[Row], shift: Tensor | None = None) -> Tensor:
        """`shift` is added to each token's input embedding: one vector, or one for each row."""
        shifts = None if shift is None else shift.expand(len(rows), -1)
        return torch.cat(
            [
                self.run_model(inputs, None if shifts is None else shifts[batch])
                for batch, inputs in self._prepare_batches(rows)
            ]
        )

    def compute_features(self, rows: Sequence[Row]) -> Tensor:
        """Return the last hidden state that the head reads, for each of `rows`."""
        states = (self.compute_states(inputs) for _, inputs in self._prepare_batches(rows))
        return torch.cat([batch[:, self.pooled_position] for batch in states])

    def run_model(self, inputs: Mapping[str, Tensor], shift: Tensor | None = None) -> Tensor:
        """Return the model's logits for `inputs`, with `shift` added to each input embedding."""
        with self._shift_embeddings(shift):
            logits = self._compute_outputs(inputs).logits
        return logits[:, 0, self.label_tokens] if self.label_tokens else logits

    def compute_states(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """Return the last hidden states, of the decoder if the model has one."""
        outputs = self._compute_outputs(inputs, output_hidden_states=True)
        return (outputs.get("decoder_hidden_states") or outputs.hidden_states)[-1]

    def _compute_outputs(self, inputs: Mapping[str, Tensor], **options: Any) -> Any:
        if self.label_tokens:
            return generative.run_first_step(self.model, inputs, **options)
        return self.model(**inputs, **options)

    def _prepare_batches(self, rows: Sequence[Row]) -> Iterator[tuple[slice, dict[str, Tensor]]]:
        start = 0
        for _, group in groupby(rows, self._get_batch_key):
            batch = list(group)
            arrays = pad_rows(batch, self.encoder.tokenizer, self.model.config)
            inputs = {name: to_device(array, self.model.device) for name, array in arrays.items()}
            yield slice(start, start + len(batch)), inputs
            start += len(batch)

    def _get_batch_key(self, row: Row) -> object:
        """Consecutive rows with equal keys get the same logits together as alone."""
        config = self.model.config
        if self.label_tokens or config.model_type in PADDING_INVARIANT_TYPES:
            return None
        if config.is_encoder_decoder:  # BART's head requires equally many end tokens in each row
            return len(row), int(np.isin(RowBatch([row]).ids, config.eos_token_id).sum())
        # Without a padding id, a decoder's head refuses more than one row.
        return row if getattr(config, "pad_token_id", None) is None else len(row)

    @contextmanager
    def _shift_embeddings(self, shift: Tensor | None) -> Iterator[None]:
        if shift is None:
            yield
            return
        is_encoder_decoder = self.model.config.is_encoder_decoder
        reader = self.model.base_model.get_encoder() if is_encoder_decoder else self.model
        # XLNet embeds (tokens, rows), where others embed (rows, tokens).
        axis = 0 if self.model.config.model_type == "xlnet" else -2
        # The text is embedded first. T5's decoder may use the same table afterwards.
        pending = [shift.unsqueeze(axis)]
        with reader.get_input_embeddings().register_forward_hook(
            lambda _table, _ids, embedded: embedded + pending.pop() if pending else embedded
        ):
            yield


def pad_rows(rows: Sequence[Row], tokenizer: Any, config: Any) -> dict[str, np.ndarray]:
    """Return the keyword arguments of `config`'s model, with `rows` padded to the longest."""
    batch = RowBatch(rows)
    is_real = np.arange(batch.max_length) < batch.lengths[:, None]
    if config.model_type == "xlnet":  # whose head reads the last position
        is_real = is_real[:, ::-1]

    def pad_values(values: Any, padding: int = 0) -> np.ndarray:
        table = np.full(is_real.shape, padding, np.int64)
        table[is_real] = values
        return table

    # A decoder's head finds the last real token by the config's id, not by the tokenizer's.
    pad_id = max(getattr(config, "pad_token_id", None) or 0, 0)
    arrays = {"input_ids": pad_values(batch.ids, pad_id), "attention_mask": pad_values(1)}
    arrays["token_type_ids"] = pad_values(batch.types)
    return {name: arrays[name] for name in arrays if name in tokenizer.model_input_names}
