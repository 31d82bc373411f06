"""Texts to token rows, exactly as transformers does it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from more_itertools import chunked

from redherring.core.types import PAIR_SEPARATOR, find_editable_start, split_pair
from redherring.core.variants import Variants
from redherring.models.rows import TOKEN_BYTES, Row, count_tokens, pack_row
from redherring.models.segments import SegmentTokenizer

_DEFAULT_LIMIT = 512
_UNSET_LIMIT = 10**9  # a tokenizer without a limit reports 1e30
_TEXTS_PER_TOKENIZER_CALL = 1024
_PROBE = "A cast, so ``fine'': it's 12  caf\xe9s \t long. "


def get_token_limit(tokenizer: Any, model: Any) -> int:
    """Return the most tokens that both `tokenizer` and `model` accept."""
    positions = getattr(model.config, "max_position_embeddings", None) or _UNSET_LIMIT
    if (offset := get_padding_position(model)) is not None:
        positions -= offset + 1
    limit = min(size for size in (tokenizer.model_max_length, positions, _UNSET_LIMIT) if size > 0)
    return _DEFAULT_LIMIT if limit > _UNSET_LIMIT // 2 else int(limit)


def get_padding_position(model: Any) -> int | None:
    """Return the position that `model` reserves for padding, as RoBERTa's family does."""
    embeddings = getattr(model.base_model, "embeddings", None)
    return getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)


def is_short(text: str, limit: int) -> bool:
    """Whether `text` has fewer than `limit` tokens, whatever the tokenizer."""
    # A token covers at least a byte, apart from one word-start mark for each word.
    return 2 * len(text.encode()) + 8 < limit


class _Template(NamedTuple):
    """The special tokens before and after a single text, and the tokenizer for its segments."""

    head: Row
    segments: SegmentTokenizer
    tail: Row


@dataclass(frozen=True)
class Encoder:
    """Single texts go through the segment cache if the tokenizer allows it, and pairs never do."""

    tokenizer: Any
    limit: int
    prefix: str = ""
    caches_segments: bool = True

    def __call__(self, texts: Sequence[str]) -> list[Row]:
        if self._template is None:
            return self._encode_with_transformers(texts)
        head, segments, tail = self._template
        pairs = iter(self._encode_with_transformers([t for t in texts if PAIR_SEPARATOR in t]))
        return self.truncate_rows(
            [
                next(pairs)
                if PAIR_SEPARATOR in text
                else head + segments.encode_text(self.prefix + text) + tail
                for text in texts
            ]
        )

    def stream_texts(self, texts: Iterable[str]) -> Iterator[Row]:
        """Yield the row of each of `texts`, encoding them in batches."""
        for batch in chunked(texts, _TEXTS_PER_TOKENIZER_CALL):
            yield from self(batch)

    def stream_variants(self, groups: Iterable[Variants]) -> Iterator[Row]:
        """Yield the rows that `stream_texts` would yield for the strings of `groups`."""
        for variants in groups:
            rows = self.encode_untruncated(variants)
            yield from self.stream_texts(variants) if rows is None else self.truncate_rows(rows)

    def encode_untruncated(self, variants: Variants) -> list[Row] | None:
        """Return the whole rows of `variants`, or None if they need transformers' tokenizer."""
        if self._template is None or PAIR_SEPARATOR in variants.base:
            return None
        head, segments, tail = self._template
        text, substitutions = self.prefix + variants.base, variants.substitutions
        if shift := len(self.prefix):
            substitutions = [(s + shift, e + shift, new) for s, e, new in substitutions]
        return segments.encode_variants(text, substitutions, head, tail)

    def get_window(self, text: str) -> range:
        """Return the offsets in `text` that may be edited and that survive truncation."""
        start = find_editable_start(text)
        if is_short(self.prefix + text, self.limit):
            return range(start, len(text))
        shift = start or -len(self.prefix)
        if self._template and not start and self.tokenizer.truncation_side == "right":
            head, segments, tail = self._template
            end = segments.find_token_end(
                self.prefix + text, self.limit - count_tokens(head + tail)
            )
        else:
            [encoding] = self._tokenize_texts([text]).encodings
            tokens = zip(encoding.offsets, encoding.sequence_ids, strict=True)
            kept_offsets = [
                offsets for offsets, sentence in tokens if sentence == (1 if start else 0)
            ]
            if len(encoding) < self.limit or not kept_offsets:
                return range(start, len(text))
            if self.tokenizer.truncation_side == "left":
                return range(max(start, kept_offsets[0][0] + shift), len(text))
            end = kept_offsets[-1][1]
        if end is None or not text[end + shift :].strip():
            return range(start, len(text))
        return range(start, end + shift)

    def is_truncated(self, text: str) -> bool:
        """Whether any token of `text` is cut off, from either sentence of a pair."""
        return len(self.tokenizer([split_pair(self.prefix + text)], verbose=False)[0]) > self.limit

    @cached_property
    def _template(self) -> _Template | None:
        segments = SegmentTokenizer.from_tokenizer(self.tokenizer) if self.caches_segments else None
        if segments is None:
            return None
        [expected] = _pack_rows(self.tokenizer([_PROBE], verbose=False))
        # Not found if the tokenizer's Python class changes texts, or gives them a token type.
        head, body, tail = expected.partition(segments.encode_text(_PROBE))
        special_count = self.tokenizer.num_special_tokens_to_add()
        is_valid = body and count_tokens(head + tail) == special_count < self.limit
        return _Template(head, segments, tail) if is_valid else None

    def truncate_rows(self, rows: list[Row]) -> list[Row]:
        """Return `rows`, which may be whole, as the model reads them."""
        size = self.limit * TOKEN_BYTES
        if self._template is None or max(map(len, rows), default=0) <= size:
            return rows
        head, _, tail = self._template
        if self.tokenizer.truncation_side == "left":
            return [head + row[len(head) - size :] if len(row) > size else row for row in rows]
        return [row[: size - len(tail)] + tail if len(row) > size else row for row in rows]

    def _encode_with_transformers(self, texts: Sequence[str]) -> list[Row]:
        return _pack_rows(self._tokenize_texts(texts, return_attention_mask=False)) if texts else []

    def _tokenize_texts(self, texts: Sequence[str], **options: Any) -> Any:
        inputs = [split_pair(self.prefix + text) for text in texts]
        return self.tokenizer(inputs, truncation=True, max_length=self.limit, **options)


def _pack_rows(batch: Any) -> list[Row]:
    types = batch.get("token_type_ids") or [None] * len(batch["input_ids"])
    return list(map(pack_row, batch["input_ids"], types, strict=True))
