"""The masked language model that suggests words to insert."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from redherring.core.errors import ModelError, require
from redherring.core.types import MaskQuery
from redherring.models import batching, hardware, hub
from redherring.models.backends.linear import copy_with_fast_linears
from redherring.models.backends.packed import PackedEncoder
from redherring.models.rows import TOKEN_BYTES, Row, pack_row
from redherring.models.segments import SegmentTokenizer
from redherring.models.tokens import get_token_limit

_TOKENS_EACH_SIDE = 64
_CHARACTERS_EACH_SIDE = 16 * _TOKENS_EACH_SIDE  # avoids tokenizing the rest of a long text


def load_mask_model(checkpoint: str, setting: str, device: str) -> MaskModel:
    """Return the shared mask model of `checkpoint` on `device`. Errors name `setting`."""
    directory = hub.locate_model(checkpoint, setting)
    return _load_cached(directory, hub.fingerprint_model(directory), device)


@lru_cache(maxsize=2)
def _load_cached(directory: Path, _fingerprint: str, device: str) -> MaskModel:
    return MaskModel(directory, device)


class MaskModel:
    def __init__(self, directory: Path, device: str = "auto") -> None:
        from transformers import AutoModelForMaskedLM

        model, missing = hub.load_model(AutoModelForMaskedLM, directory)
        require(
            model.config.model_type == "bert" and not missing,
            f"A mask model must be a BERT masked language model, which {directory} is not.",
            ModelError,
        )
        self._device = hardware.choose_device(device)
        model.requires_grad_(False).to(self._device)
        # A "[MASK]" that the user typed is read as plain text.
        self._tokenizer = hub.load_tokenizer(directory, split_special_tokens=True)
        self._context_length = min(
            _TOKENS_EACH_SIDE, (get_token_limit(self._tokenizer, model) - 3) // 2
        )
        self._model, self._segments = model, SegmentTokenizer.from_tokenizer(self._tokenizer)
        self._get_layers = cache(self._prepare_layers)
        # Whole words only: no pieces such as "##ly", no punctuation, no control tokens.
        words = sorted((i, w) for w, i in self._tokenizer.get_vocab().items() if w.isalpha())
        self.vocabulary = [word for _, word in words]
        self._word_ids = torch.tensor([index for index, _ in words], device=self._device)

    def __call__(self, queries: Sequence[MaskQuery], precision: str = "fp32") -> list[list[str]]:
        """Return the likeliest words for each of `queries`, computed in `precision`."""
        return list(map(list, self.compute_probabilities(queries, precision)))

    def compute_probabilities(
        self, queries: Sequence[MaskQuery], precision: str = "fp32"
    ) -> list[dict[str, float]]:
        """As calling the model on `queries` in `precision`, with the probability of each word."""
        dtype = hardware.choose_dtype(precision, self._device, fits_fp16=True)
        max_count = min(max(query.top for query in queries), len(self.vocabulary))
        run = partial(self._find_top_words, *self._get_layers(dtype), max_count)
        ranked = batching.run_in_batches(run, self._encode_queries(queries), self._device).tolist()
        return [
            {self.vocabulary[int(index)]: probability for probability, index in row[: query.top]}
            for query, row in zip(queries, ranked, strict=True)
        ]

    def _prepare_layers(self, dtype: torch.dtype) -> tuple[PackedEncoder, nn.Module]:
        return PackedEncoder(self._model, dtype), copy_with_fast_linears(self._model.cls, dtype)

    def _find_top_words(
        self, encoder: PackedEncoder, head: nn.Module, count: int, rows: list[Row]
    ) -> Tensor:
        states = encoder.compute_features(rows, token_id=self._tokenizer.mask_token_id)
        values, indices = head(states).log_softmax(-1)[:, self._word_ids].topk(count)
        return torch.stack([values.exp(), indices], dim=-1)

    def _encode_queries(self, queries: Sequence[MaskQuery]) -> list[Row]:
        roles = ("cls", "mask", "sep")
        head, mask, tail = (pack_row([getattr(self._tokenizer, f"{r}_token_id")]) for r in roles)
        size = self._context_length * TOKEN_BYTES
        lefts = (
            self._encode_text(query.left[-_CHARACTERS_EACH_SIDE:])[-size:] for query in queries
        )
        rights = (
            self._encode_text(query.right[:_CHARACTERS_EACH_SIDE])[:size] for query in queries
        )
        return [
            head + left + mask + right + tail for left, right in zip(lefts, rights, strict=True)
        ]

    def _encode_text(self, text: str) -> Row:
        if self._segments:
            return self._segments.encode_text(text)
        return pack_row(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
