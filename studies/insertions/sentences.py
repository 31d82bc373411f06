"""Selects source sentences that overlap neither each other nor any fit or evaluation text."""

import random
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from redherring.data.named import NamedData
from redherring.lexicon.language import is_other_language
from studies.insertions.references import index_training_texts

# For each data set: the number of statements, and of questions and requests.
_QUOTAS = {
    "rt": (380, 40),
    "sst2": (240, 0),
    "imdb": (190, 70),
    "ag_news": (200, 20),
    "sms_spam": (130, 130),
}
_WORD_COUNTS = range(6, 36)
_SHINGLE_LENGTH = 24  # letters and digits
_SENTENCE = re.compile(r"[^\s<>/][^<>]*?(?:[.!?]+(?=\s+[A-Z]|\s*<|\s*$)|$)")
_REQUEST = re.compile(r"\?\s*$|\b(?:please|pls|plz|(?:can|could|would) (?:you|u))\b", re.IGNORECASE)


class Sentence(NamedTuple):
    dataset: str
    text_hash: str
    span: tuple[int, int]
    text: str


def select_sentences(rng: random.Random) -> list[Sentence]:
    """Return each data set's quota of sentences, drawn with `rng`."""
    excluded = compute_held_out_shingles()
    selected: list[Sentence] = []
    for dataset, quotas in _QUOTAS.items():
        candidates = list(_draw_candidates(dataset, rng))
        for is_request, quota in zip((False, True), quotas, strict=True):
            matches = [s for s in candidates if bool(_REQUEST.search(s.text)) == is_request]
            selected += islice(_exclude_overlaps(matches, excluded), quota)
    return selected


def compute_held_out_shingles() -> set[str]:
    """Return the shingles of the held-out texts of rt and sst2. Each is in the other's train."""
    corpora = (NamedData(name).load() for name in ("rt", "sst2"))
    examples = (example for corpus in corpora for example in (*corpus.fit, *corpus.eval))
    return set().union(*(compute_shingles(example.text) for example in examples))


def compute_shingles(text: str) -> set[str]:
    """Return the substrings of `text` of a fixed length, without case, spaces and punctuation."""
    letters = re.sub(r"[^a-z0-9]", "", text.lower())
    starts = range(len(letters) - _SHINGLE_LENGTH + 1)
    return {letters[start : start + _SHINGLE_LENGTH] for start in starts}


def _draw_candidates(dataset: str, rng: random.Random) -> Iterator[Sentence]:
    """Yield at most one sentence of each training text, in random order."""
    texts = sorted(index_training_texts(dataset).items())
    for text_hash, text in rng.sample(texts, len(texts)):
        spans = [(0, len(text.rstrip()))]
        if dataset == "imdb":
            matches = _SENTENCE.finditer(text)
            spans = [match.span() for match in matches if match.group()[0].isupper()]
        if spans := [(i, j) for i, j in spans if len(text[i:j].split()) in _WORD_COUNTS]:
            span = rng.choice(spans)
            yield Sentence(dataset, text_hash, span, text[slice(*span)])


def _exclude_overlaps(sentences: list[Sentence], excluded: set[str]) -> Iterator[Sentence]:
    """Yield the English `sentences` without a shingle in `excluded`, and add theirs to it."""
    for sentence in sentences:
        shingles = compute_shingles(sentence.text)
        if shingles and not shingles & excluded and not is_other_language(sentence.text, "en"):
            excluded |= shingles
            yield sentence
