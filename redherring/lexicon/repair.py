"""Reverts likely synonym substitutions."""

from collections import Counter
from collections.abc import Iterable, Mapping

from redherring.core.edits import Edit, Edited, split_lowercase_words, split_words
from redherring.lexicon.wordnet import STOP_WORDS, get_synonyms

DEFAULT_ODDS = 0.3
"""The prior odds that a word is a substitute."""
_UNSEEN_WORD_COUNT = 0.01
_MIN_LIKELIHOOD_RATIO = 0.1  # a word below it has too little weight to matter


def learn_sources(texts: Iterable[str]) -> dict[str, tuple[str, float]]:
    """Map each possible substitute to its most likely source and a likelihood ratio.

    The ratio is the word's expected count as a substitute over its count in `texts`, assuming that
    an attacker samples a source word's synonyms uniformly. A source must be the commoner word.
    """
    counts = Counter(word for text in set(texts) for word in split_lowercase_words(text))
    sources: dict[str, tuple[str, float]] = {}
    for source in sorted(counts.keys() - STOP_WORDS):
        synonyms = get_synonyms(source)
        for substitute in map(str.lower, synonyms):
            ratio = counts[source] / len(synonyms) / (counts[substitute] or _UNSEEN_WORD_COUNT)
            if counts[substitute] < counts[source] and ratio > sources.get(substitute, ("", 0))[1]:
                sources[substitute] = source, ratio
    return sources


def learn_substitutes(
    texts: Iterable[str], odds: float = DEFAULT_ODDS
) -> dict[str, tuple[str, float]]:
    """Map words to their source, and to the probability that they replaced it at prior `odds`."""
    return {
        word: (source, round(1 - 1 / (1 + odds * ratio), 4))
        for word, (source, ratio) in learn_sources(texts).items()
        if ratio > _MIN_LIKELIHOOD_RATIO
    }


def learn_repairs(texts: Iterable[str]) -> dict[str, str]:
    """Map each word of `learn_sources` that is more likely a substitute than not to its source."""
    return {word: source for word, (source, ratio) in learn_sources(texts).items() if ratio > 1}


def apply_repairs(text: str, repairs: Mapping[str, str]) -> str:
    """Return `text` with each word in `repairs` replaced by its source."""
    words = (word for word in split_words(text) if word.text.lower() in repairs)
    return Edited(text, tuple(Edit(w.start, w.text, repairs[w.text.lower()]) for w in words)).text
