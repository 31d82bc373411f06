"""The adverbs that the meaning guard of release 0.1.0 allows at a position."""

from collections.abc import Mapping
from functools import lru_cache

from redherring.core.types import MaskQuery
from redherring.lexicon.grammar import CLITICS, choose_article
from redherring.lexicon.wordnet import ADJECTIVE, ADVERB, STOP_WORDS, get_part_of_speech

# WordNet's other adverbs without -ly are mostly prepositions, or denote location or time.
_ADVERBS_WITHOUT_LY = frozenset(
    "already also altogether even ever indeed just nevertheless nonetheless outright pretty quite "
    "rather so somehow somewhat still very".split()
)
# An entailment model accepts most of these.
_MEANING_CHANGING_ADVERBS = frozenset(
    (
        "barely hardly rarely scarcely "  # negation
        "allegedly apparently ostensibly possibly potentially presumably purportedly reportedly "
        "seemingly supposedly theoretically "  # uncertainty
        "briefly merely momentarily nearly occasionally only partially partly periodically solely "
        "temporarily "  # restriction
        "formerly initially originally previously "  # past time
        "badly erroneously excessively falsely incorrectly mistakenly negatively overly poorly "
        "sadly unfortunately unsuccessfully weakly wrongly "  # negative sentiment
        "fortunately happily luckily successfully thankfully"  # positive sentiment
    ).split()
)


@lru_cache(maxsize=100_000)
def _is_adverb(word: str) -> bool:
    return word in _ADVERBS_WITHOUT_LY or (
        word.endswith("ly") and get_part_of_speech(word) == ADVERB
    )


def is_harmless(word: str) -> bool:
    """Return whether `word` is an adverb that preserves meaning.

    A noun, verb or adjective adds content, which an entailment model often fails to detect.
    """
    return _is_adverb(word) and word not in _MEANING_CHANGING_ADVERBS


def select_adverbs(
    query: MaskQuery, probabilities: Mapping[str, float], min_probability: float
) -> list[str]:
    """Return the harmless words among a mask model's `probabilities` that may fill `query`.

    Except before an adjective, adverbs must have a total probability of `min_probability`.
    """
    before = "".join(query.left.rsplit(maxsplit=1)[-1:]).lower()
    after = "".join(query.right.split(maxsplit=1)[:1]).rstrip(".,;:!?")
    if _is_adverb(before) or _is_adverb(after.lower()) or after in CLITICS:
        return []
    # A mask model fills every position, even one where no word is grammatical.
    adverb_probability = sum(p for word, p in probabilities.items() if _is_adverb(word))
    if adverb_probability < min_probability and not _is_adjective_position(before, after):
        return []
    words = filter(is_harmless, probabilities)
    return [w for w in words if before not in ("a", "an") or before == choose_article(w)]


def _is_adjective_position(before: str, after: str) -> bool:
    """Return whether `after` is an adjective that `before` does not already modify."""
    is_content_word = after.islower() and after not in STOP_WORDS
    is_adjective = is_content_word and get_part_of_speech(after) == ADJECTIVE
    return is_adjective and get_part_of_speech(before) != ADVERB
