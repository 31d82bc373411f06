"""Scores texts by a decoder's next token after a prompt, whose shared prefix is computed once."""

import copy
import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from redherring.core.errors import ModelError, require
from redherring.core.types import Floats
from redherring.models import batching, hardware, hub, weights
from redherring.models.backends.linear import copy_with_fast_linears
from redherring.models.logit_cache import LogitCache
from redherring.models.prompt_encoder import PromptEncoder
from redherring.models.rows import Row, RowBatch, pack_row


def load_decoder(model_directory: Path, device: str) -> Any:
    """Load the causal language model in `model_directory` onto `device`. It computes in fp32."""
    dtype = torch.bfloat16 if weights.is_large_bf16(model_directory) else torch.float32
    model, missing = hub.load_model(AutoModelForCausalLM, model_directory, dtype=dtype)
    require(
        not missing,
        f"The model in {model_directory} is not a causal language model. For a sequence "
        "classifier, use detector=huggingface.",
        ModelError,
    )
    if dtype == torch.bfloat16:
        weights.upcast_on_read(model)
    return model.requires_grad_(False).to(hardware.choose_device(device))


@dataclass(frozen=True)
class AnswerScorer:
    """The score is the probability of `positive_ids`, among those and `negative_ids`."""

    model: Any
    encoder: PromptEncoder
    positive_ids: list[int]
    negative_ids: list[int]
    is_reference: bool = False
    """Whether each whole prompt runs alone."""
    _cache: LogitCache = field(default_factory=LogitCache, init=False)

    def __call__(self, texts: Sequence[str]) -> Floats:
        log_odds = self._cache.get_outputs(texts, self._compute_log_odds).reshape(len(texts))
        require(np.isfinite(log_odds).all(), "The language model gave NaN or infinity.", ModelError)
        return expit(log_odds.astype(float))

    def get_window(self, text: str) -> range:
        return self.encoder.get_window(text)

    def convert_precision(self, precision: str) -> AnswerScorer:
        dtype = hardware.choose_dtype(precision, self.model.device)
        return replace(self, model=copy_with_fast_linears(self.model, dtype))

    def create_reference(self) -> AnswerScorer:
        return replace(self, is_reference=True)

    def _compute_log_odds(self, texts: Iterable[str]) -> Floats:
        rows = (pack_row(self.encoder.encode_text(text)) for text in texts)
        logits = batching.run_in_batches(self._compute_answer_logits, rows, self.model.device)
        positive, negative = logits.tensor_split([len(self.positive_ids)], dim=1)
        return (positive.logsumexp(1, keepdim=True) - negative.logsumexp(1, keepdim=True)).numpy()

    def _compute_answer_logits(self, rows: list[Row]) -> Tensor:
        prefix = pack_row(self.encoder.prefix_ids)
        can_share = prefix and not self.is_reference and self._prefix_cache is not None
        # The start of a text may merge with the last token of the prefix.
        shared = [row for row in rows if can_share and row[:-1].startswith(prefix)]
        continued = self._continue_prefix([row[len(prefix) :] for row in shared]) if shared else ()
        by_row = dict(zip(shared, continued, strict=True))
        logits = [by_row[row] if row in by_row else self._run_alone(row) for row in rows]
        return torch.stack(logits)[:, self.positive_ids + self.negative_ids]

    def _run_alone(self, row: Row) -> Tensor:
        return self.model(self._convert_to_ids(row)[None]).logits[0, -1].clone()

    def _continue_prefix(self, rows: list[Row]) -> Tensor:
        """Return the next-token logits. Attention is causal, so right padding needs no mask."""
        cache = copy.deepcopy(self._prefix_cache)
        cache.batch_repeat_interleave(len(rows))
        ids = list(map(self._convert_to_ids, rows))
        lengths = list(map(len, ids))
        kept_count = max(lengths) - min(lengths) + 1
        options = {self._cache_name: cache, "use_cache": True}
        if "logits_to_keep" in self._parameter_names:
            options["logits_to_keep"] = kept_count
        logits = self.model(pad_sequence(ids, batch_first=True), **options).logits
        return logits[range(len(rows)), [length - max(lengths) - 1 for length in lengths]]

    @cached_property
    def _prefix_cache(self) -> Any:
        """The prefix's keys and values, or None for a model with a recurrent state."""
        ids = torch.tensor([self.encoder.prefix_ids], device=self.model.device)
        cache = self.model(ids, use_cache=True).get(self._cache_name)
        layer_types = set(map(type, getattr(cache, "layers", [None])))
        return cache if layer_types <= {DynamicLayer, DynamicSlidingWindowLayer} else None

    @cached_property
    def _parameter_names(self) -> set[str]:
        return set(inspect.signature(self.model.forward).parameters)

    @property
    def _cache_name(self) -> str:
        """transformers 5 renamed the parameter and the output."""
        return "cache" if "cache" in self._parameter_names else "past_key_values"

    def _convert_to_ids(self, row: Row) -> Tensor:
        return hardware.to_device(RowBatch([row]).ids.astype(np.int64), self.model.device)
