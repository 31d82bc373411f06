"""Rules on the words next to an addition, for errors that are too rare to learn from labels."""

import re

CLITICS = ("'s", "'re", "'ve", "'ll", "'d", "'m", "n't")  # separate tokens in some data sets
_VOWEL_SOUND = re.compile(r"(?!uni|unan|usu|use)[aeiou]|hon")
_CONTEXT_CHARACTERS = 150


def choose_article(word: str) -> str:
    """Return "a" or "an", whichever precedes the lower-case `word`."""
    return "an" if _VOWEL_SOUND.match(word) else "a"


def conflicts_with_neighbours(text: str, offset: int, added: str) -> bool:
    """Return whether the lower-case `added` breaks a rule at `offset` in `text`."""
    left = text[max(0, offset - _CONTEXT_CHARACTERS) : offset].lower().split()
    right = text[offset : offset + _CONTEXT_CHARACTERS].lower().split()
    before, after = "".join(left[-1:]), "".join(right[:1]).rstrip(".,;:!?")
    words = added.split()
    repeats_adverb = added.endswith("ly") and (
        before.endswith("ly") or after.endswith("ly") or added in left or added in right
    )
    return (
        repeats_adverb
        or before in (words[0], "very", "too")
        or after in (words[-1], *CLITICS)
        or (before in ("a", "an") and before != choose_article(added))
    )
