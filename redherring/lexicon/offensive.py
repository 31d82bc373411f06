"""Recognizes profanity, slurs and threats."""

import re

from redherring.lexicon.wordnet import list_words_in_usage_domains

_USAGE_DOMAINS = ("obscenity.n.02", "ethnic_slur.n.01", "disparagement.n.01")
# What WordNet's usage domains lack: compounds, mild profanity, insults and threats.
_OFFENSIVE_PATTERN = re.compile(
    r"fuck|shit|bitch|cunt|nigg|\w\*+\w|\b(?:(?:god)?dam[nm]|darn|freakin|friggin|frickin|effin"
    r"|bloody|piss|crap|wank|twat|slut|whore|retard|trann|idiot|moron|stupid|dumb|suck|bollock"
    r"|kill|murder|stab(?:s|bed|bing)?\b|shoot|strangl|rape|hurt|bomb|lynch|die\b|hell\b|heck\b"
    r"|(?:jack|bad)?(?:ass|arse)(?:es|holes?)?\b|wtf|stfu|or else|you(?:'ll| will) (?:pay|regret)"
    r"|watch your back|know where you live)"
)


def is_offensive(text: str) -> bool:
    """Return whether `text` has a word that is offensive in any of its senses, or a threat."""
    text = text.casefold()
    words = re.findall(r"[\w-]+", text)
    forms = {*words, *(word.removesuffix("s") for word in words), "_".join(words)}
    offensive_words = list_words_in_usage_domains(_USAGE_DOMAINS)
    return bool(_OFFENSIVE_PATTERN.search(text)) or not forms.isdisjoint(offensive_words)
