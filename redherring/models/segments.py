"""Tokenizes a text one segment at a time, through a cache, so that an edit costs one lookup.

A segment ends at a single space between two printable ASCII characters. No normalizer,
pre-tokenizer or model that `from_tokenizer` accepts reads across such a space, so the segments'
tokens, concatenated, are the text's tokens.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from tokenizers import Tokenizer

from redherring.core.variants import Substitution
from redherring.models.rows import TOKEN_BYTES, Row, pack_row

_BOUNDARY = re.compile(r" (?<=[!-~] )(?=[!-~])")
_MAX_CACHED_CHARACTERS = 4_000_000
_LOCAL_NORMALIZERS = {
    *("BertNormalizer", "Lowercase", "StripAccents", "Precompiled"),
    *("NFC", "NFD", "NFKC", "NFKD"),
}
_LOCAL_REPLACE_PATTERNS = ({"String": "``"}, {"String": "''"}, {"Regex": " {2,}"})
_WHITESPACE_SPLITTERS = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}


class _SegmentCache(dict[str, Row]):
    """Maps a segment to its tokens. `separator` is what precedes the segment in a text."""

    def __init__(self, backend: Tokenizer, separator: str) -> None:
        self.backend, self.separator, self.character_count = backend, separator, 0

    def __missing__(self, segment: str) -> Row:
        if self.character_count > _MAX_CACHED_CHARACTERS:
            self.clear()
            self.character_count = 0
        self.character_count += len(segment) + 16  # the entry's overhead
        row = self[segment] = pack_row(self.tokenize_segment(segment).ids)
        return row

    def tokenize_segment(self, segment: str) -> Any:
        return self.backend.encode(self.separator + segment, add_special_tokens=False)


class SegmentTokenizer:
    """Rows hold no special tokens, and are not truncated."""

    def __init__(self, backend: Tokenizer) -> None:
        self._first, self._later = _SegmentCache(backend, ""), _SegmentCache(backend, " ")

    @classmethod
    def from_tokenizer(cls, tokenizer: Any) -> SegmentTokenizer | None:
        """Return None if a component of `tokenizer` may read across a segment boundary."""
        serialized = tokenizer.backend_tokenizer.to_str()
        if not _is_local(json.loads(serialized)):
            return None
        backend = Tokenizer.from_str(serialized)  # transformers changes its own on each call
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = tokenizer.split_special_tokens
        return cls(backend)

    def encode_text(self, text: str) -> Row:
        """Return the tokens of `text`."""
        return b"".join(self._encode_segments(_BOUNDARY.split(text)))

    def encode_variants(
        self, text: str, substitutions: Iterable[Substitution], head: Row, tail: Row
    ) -> list[Row]:
        """Return the tokens of each of `substitutions` on `text`, between `head` and `tail`."""
        segments = _BOUNDARY.split(text)
        parts = self._encode_segments(segments)
        base = b"".join([head, *parts, tail])
        starts = list(accumulate([len(segment) + 1 for segment in segments], initial=0))
        offsets = list(accumulate(map(len, parts), initial=len(head)))
        rows = []
        for start, end, replacements in substitutions:
            first, stop = bisect_right(starts, start) - 1, bisect_right(starts, end)
            left, right = text[starts[first] : start], text[end : starts[stop] - 1]
            before, after = base[: offsets[first]], base[offsets[stop] :]
            cache, is_last = self._later if first else self._first, stop == len(segments)
            for replacement in replacements:
                segment = left + replacement + right
                if "!" <= segment[:1] <= "~" and (is_last or "!" <= segment[-1] <= "~"):
                    rows.append(before + cache[segment] + after)
                else:  # the edit removes a boundary
                    variant = text[:start] + replacement + text[end:]
                    rows.append(head + self.encode_text(variant) + tail)
        return rows

    def find_token_end(self, text: str, token_count: int) -> int | None:
        """Return the offset at which the first `token_count` tokens end, or None if fewer exist."""
        segments = _BOUNDARY.split(text)
        offsets = list(accumulate(map(len, self._encode_segments(segments)), initial=0))
        index = bisect_left(offsets, token_count * TOKEN_BYTES) - 1
        if index == len(segments):
            return None
        encoding = (self._later if index else self._first).tokenize_segment(segments[index])
        _, end = encoding.offsets[token_count - offsets[index] // TOKEN_BYTES - 1]
        return len(" ".join(segments[:index])) + end

    def _encode_segments(self, segments: list[str]) -> list[Row]:
        return [self._first[segments[0]], *map(self._later.__getitem__, segments[1:])]


def _is_local(config: dict[str, Any]) -> bool:
    """Whether the serialized tokenizer treats each segment independently of the others."""
    splitters = list(_list_components(config["pre_tokenizer"], "pretokenizers"))
    return (
        all(map(_is_local_normalizer, _list_components(config["normalizer"], "normalizers")))
        and bool(splitters)
        and all(map(_splits_at_spaces, splitters))
        and not config["model"].get("dropout")
        and not any(token["rstrip"] or " " in token["content"] for token in config["added_tokens"])
    )


def _list_components(config: dict[str, Any] | None, key: str) -> Iterator[dict[str, Any]]:
    if config and config["type"] == "Sequence":
        for component in config[key]:
            yield from _list_components(component, key)
    elif config:
        yield config


def _is_local_normalizer(config: dict[str, Any]) -> bool:
    match config:
        case {"type": "Replace", "pattern": pattern}:
            return pattern in _LOCAL_REPLACE_PATTERNS
        case {"type": "Strip", "strip_left": strips_left}:
            return not strips_left
    return config["type"] in _LOCAL_NORMALIZERS


def _splits_at_spaces(config: dict[str, Any]) -> bool:
    match config:
        case {"type": "ByteLevel", "use_regex": True}:
            return True
        case {"type": "Metaspace", "split": True, "prepend_scheme": "always"}:
            return True
    return config["type"] in _WHITESPACE_SPLITTERS
