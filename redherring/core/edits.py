"""Edits as offsets into the original text, so that undoing them restores every character."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from redherring.core.types import PAIR_SEPARATOR

_CHUNK = re.compile(rf"[^\s{PAIR_SEPARATOR}]+")
# Besides word characters, TextAttack keeps these look-alikes of letters inside a word.
_LETTER = r"(?:[^\W_]|[\u02d7`\u00d7])"
_WORD = re.compile(rf"{_LETTER}(?:['\-_*@]*{_LETTER})*")
_TOKEN = re.compile(r"\w+|\S")


class Word(NamedTuple):
    start: int
    end: int
    text: str


def split_on_spaces(text: str) -> list[Word]:
    """Return the runs of non-whitespace characters in `text`."""
    return [Word(*match.span(), match.group()) for match in _CHUNK.finditer(text)]


def find_chunk_spans(text: str, start: int) -> list[tuple[int, int]]:
    """Return the offsets of the words of `split_on_spaces` from `start` on, without their text."""
    return [match.span() for match in _CHUNK.finditer(text, start)]


def split_words(text: str) -> list[Word]:
    """Split `text` as TextAttack does: runs of word characters, with ' - _ * @ allowed inside."""
    return [Word(*match.span(), match.group()) for match in _WORD.finditer(text)]


def filter_words_in_range(window: range, words: Iterable[Word]) -> list[Word]:
    """Return the `words` that overlap `window`."""
    return [word for word in words if word.end > window.start and word.start < window.stop]


def split_lowercase_words(text: str) -> list[str]:
    """Return the words of `split_words` for `text` in lower case, without their offsets."""
    return _WORD.findall(text.lower())


@dataclass(frozen=True)
class Edit:
    """`old`, found at `start` in the original, becomes `new`."""

    start: int
    old: str
    new: str


@dataclass(frozen=True)
class Edited:
    """A text and its edits, in reading order. Every `Word` refers to the original."""

    original: str
    edits: tuple[Edit, ...] = ()

    @cached_property
    def text(self) -> str:
        return "".join(
            piece if isinstance(piece, str) else piece.new for piece in self.iterate_pieces()
        )

    def insert(self, filler: str, *, before: Word) -> Edited:
        """Return the text with `filler` and a space inserted `before` a word."""
        return self._add_edit(Edit(before.start, "", filler + " "))

    def replace(self, word: Word, new: str) -> Edited:
        """Return the text with `word` replaced by `new`."""
        return self._add_edit(Edit(word.start, word.text, new))

    def delete(self, word: Word) -> Edited:
        """Return the text without `word` and the space after it."""
        return self.replace(self.include_following_space(word), "")

    def include_following_space(self, word: Word) -> Word:
        """Return `word`, extended by the space that follows it, if any."""
        has_space = self.original.startswith(" ", word.end)
        return Word(word.start, word.end + 1, word.text + " ") if has_space else word

    def merge_insertions(self) -> Edited:
        """Return the text with the words that were inserted at one offset joined into a phrase."""
        groups = (list(edits) for _, edits in groupby(self.edits, _get_sort_key))
        edits = (Edit(g[0].start, g[0].old, "".join(edit.new for edit in g)) for g in groups)
        return Edited(self.original, tuple(edits))

    def iterate_pieces(self) -> Iterator[str | Edit]:
        """Yield the unchanged substrings and the edits between them."""
        offset = 0
        for edit in self.edits:
            yield self.original[offset : edit.start]
            yield edit
            offset = edit.start + len(edit.old)
        yield self.original[offset:]

    def iterate_spans(self) -> Iterator[Word]:
        """Yield the position of each edit's new characters in the edited text."""
        shift = 0
        for edit in self.edits:
            start = edit.start + shift
            yield Word(start, start + len(edit.new), edit.new)
            shift += len(edit.new) - len(edit.old)

    def split_before(self, word: Word) -> tuple[str, str]:
        """Split the edited text where `insert` would put a filler before `word`."""
        offset = self.find_offset(word)
        return self.text[:offset], self.text[offset:]

    def find_offset(self, word: Word) -> int:
        """Return where `word` starts in the edited text, after any filler inserted before it."""
        offset = word.start
        for edit in self.edits:
            if edit.start < word.start or (edit.start == word.start and not edit.old):
                offset += len(edit.new) - len(edit.old)
        return offset

    def _add_edit(self, edit: Edit) -> Edited:
        return Edited(self.original, tuple(sorted((*self.edits, edit), key=_get_sort_key)))


def _get_sort_key(edit: Edit) -> tuple[int, bool]:
    return edit.start, bool(edit.old)


def undo_edits(perturbed: str, edits: Iterable[Edit]) -> str:
    """Return the original of `perturbed`, which `edits` produced."""
    # Once the earlier edits are undone, the original's offsets hold again.
    for edit in edits:
        perturbed = perturbed[: edit.start] + edit.old + perturbed[edit.start + len(edit.new) :]
    return perturbed


def compute_insertions(original: str, edited: str) -> Edited:
    """Return the words and punctuation that `edited` adds to `original`, ignoring case and spaces.

    If it changes anything else, the result replaces the whole text.
    """
    old, new = (list(_TOKEN.finditer(text)) for text in (original, edited))
    a, b = ([token.group().casefold() for token in tokens] for tokens in (old, new))
    edits = []
    for tag, i, _, j, k in SequenceMatcher(a=a, b=b, autojunk=False).get_opcodes():
        if tag == "insert":
            offset = old[i].start() if i < len(old) else len(original)
            added = edited[new[j].start() : new[k - 1].end()]
            edits.append(Edit(offset, "", f" {added} "))
        elif tag != "equal":
            return Edited(original, (Edit(0, original, edited),))
    return Edited(original, tuple(edits))


def compute_edits(original: str, perturbed: str) -> Edited:
    """Return word-level edits from `original` to `perturbed`, for attacks that return strings."""
    old, new = (re.findall(r"\S+|\s+", text) for text in (original, perturbed))
    starts = [0, *accumulate(map(len, old))]
    if len(old) == len(new):
        changes = [(i, i + 1, i, i + 1) for i in range(len(old)) if old[i] != new[i]]
    else:
        opcodes = SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes()
        changes = [opcode[1:] for opcode in opcodes if opcode[0] != "equal"]
    edits = (Edit(starts[i], "".join(old[i:j]), "".join(new[k:m])) for i, j, k, m in changes)
    return Edited(original, tuple(edits))
