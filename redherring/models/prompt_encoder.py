"""Texts to the token rows of a decoder's prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from more_itertools import all_equal

from redherring.core.errors import require
from redherring.core.types import PAIR_SEPARATOR, find_editable_start

_MARKER = "\ufdd1"  # a noncharacter, which stands for the text in the rendered prompt
_PROBES = ("a", " a", "\n", "!", "1")
_BOUNDARY_TOKEN_COUNT = 4  # a text may take more tokens inside the prompt than alone


@dataclass(frozen=True)
class PromptEncoder:
    tokenizer: Any
    render_prompt: Callable[[str], str]
    """Returns the whole prompt for a text."""
    adds_special_tokens: bool
    limit: int
    """The most tokens in a row. Only the text is truncated, so the question always remains."""

    def __post_init__(self) -> None:
        require(
            self._text_limit > 0,
            f"The prompt leaves no room for a text in {self.limit} tokens. Shorten "
            "detector.prompt, or raise detector.max_length.",
        )

    def encode_text(self, text: str) -> list[int]:
        """Return the token ids of the prompt for `text`. No part of `text` is a control token."""
        text = text[: self._find_text_end(text)]
        if not any(token in text for token in self._control_tokens):
            return self._tokenize_prompt(self.render_prompt(text))
        prefix, _, suffix = self.render_prompt(_MARKER).partition(_MARKER)
        suffix_ids = self.tokenizer.encode(suffix, add_special_tokens=False)
        return self._tokenize_prompt(prefix) + self._tokenize_literally(text).ids + suffix_ids

    def get_window(self, text: str) -> range:
        """Return the offsets in `text` that may be edited and that survive truncation."""
        return range(find_editable_start(text), self._find_text_end(text))

    def find_answer_token(self, answer: str) -> int:
        """Return the id of the first token of `answer`, where it follows the prompt."""
        prompt = self.render_prompt(_PROBES[0])
        prompt_ids, ids = self._tokenize_prompt(prompt), self._tokenize_prompt(prompt + answer)
        require(
            len(ids) > len(prompt_ids)
            and ids[: len(prompt_ids)] == prompt_ids
            and ids[len(prompt_ids)] != self.tokenizer.unk_token_id,
            f"The answer {answer!r} does not start with a token of its own after the prompt. Move "
            "any final space of detector.prompt to the start of each answer, or use other answers.",
        )
        return ids[len(prompt_ids)]

    @cached_property
    def prefix_ids(self) -> list[int]:
        """The tokens before the text that do not merge with it."""
        columns = zip(*map(self.encode_text, _PROBES), strict=False)
        return [column[0] for column in takewhile(all_equal, columns)]

    @cached_property
    def _text_limit(self) -> int:
        prompt_length = len(self._tokenize_prompt(self.render_prompt("")))
        return self.limit - prompt_length - _BOUNDARY_TOKEN_COUNT

    @cached_property
    def _control_tokens(self) -> list[str]:
        tokens = self.tokenizer.added_tokens_decoder.values()
        return [token.content for token in tokens if token.special]

    def _find_text_end(self, text: str) -> int:
        if len(text.encode()) < self._text_limit:  # a token covers at least a byte
            return len(text)
        offsets = self._tokenize_literally(text).offsets
        return offsets[self._text_limit][0] if len(offsets) > self._text_limit else len(text)

    def _tokenize_prompt(self, prompt: str) -> list[int]:
        return self.tokenizer.encode(
            prompt, add_special_tokens=self.adds_special_tokens, verbose=False
        )

    def _tokenize_literally(self, text: str) -> Any:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.tokenizer([text.replace(PAIR_SEPARATOR, "\n")], **options).encodings[0]
