"""Probability Weighted Word Saliency (Ren et al. 2019), as in TextAttack's PWWSRen2019."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from redherring.core.edits import Edited, Word, split_words
from redherring.core.errors import require_fraction
from redherring.core.oracle import Oracle, OutOfBudget
from redherring.core.recipes import FlipAttack
from redherring.core.scores import (
    TIE_TOLERANCE,
    argmax_with_tolerance,
    argsort_with_tolerance,
    compute_log_odds,
    probabilities,
)
from redherring.core.types import Example, Floats
from redherring.lexicon.wordnet import STOP_WORDS, get_synonyms


@dataclass(frozen=True, kw_only=True)
class PWWS(FlipAttack):
    algorithm_version = 1
    ignores_seed = True

    name: str = "pwws"
    confidence: float = 0.0
    """Continue after the first flip, until the wrong label has this probability."""
    rank_by_synonyms: bool = True
    """False orders the words by saliency alone, for about a third of the queries."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_fraction("attack.confidence", self.confidence)

    async def search(self, example: Example, oracle: Oracle) -> Edited:
        text = Edited(example.text)
        with suppress(OutOfBudget):
            [log_odds] = await oracle.compute_log_odds([text])
            words = await rank_words(text, example.label, oracle, self.rank_by_synonyms)
            async with aclosing(substitute_greedily(example, words, log_odds, oracle)) as steps:
                async for text, logits in steps:  # noqa: B007 - the last text is the result
                    is_flipped = logits.argmax() != example.label
                    if is_flipped and probabilities(logits).max() >= self.confidence:
                        break
        return text


async def substitute_greedily(
    example: Example, words: Sequence[Word], log_odds: float, oracle: Oracle
) -> AsyncGenerator[tuple[Edited, Floats]]:
    """Yield the text and its logits after each substitution that lowers p(true label).

    `words` are tried in order. `log_odds` is that of the true label for the unchanged text.
    """
    text = Edited(example.text)
    for word in words:
        visible = oracle.filter_visible(text, word, get_synonyms(word.text))
        if not visible:
            continue
        synonyms = await oracle.shortlist_replacements(text, word, visible)
        logits = await oracle.classify_replacements(text, [(word, synonyms)])
        synonym_log_odds = compute_log_odds(logits, example.label)
        index = argmax_with_tolerance(-synonym_log_odds)
        if synonym_log_odds[index] <= log_odds - TIE_TOLERANCE:
            text, log_odds = text.replace(word, synonyms[index]), synonym_log_odds[index]
            yield text, logits[index]


async def rank_words(
    text: Edited, label: int, oracle: Oracle, uses_synonyms: bool = True
) -> list[Word]:
    """Sort the replaceable words by their saliency.

    If `uses_synonyms`, it is multiplied by the highest 1 - p(`label`) of any synonym.
    """
    words = [
        word
        for word in oracle.words(split_words)
        if word.text not in STOP_WORDS and get_synonyms(word.text)
    ]
    if not words:
        return []
    masks = [(word, ("[UNK]",)) for word in words]
    masked_log_odds = compute_log_odds(await oracle.estimate_replacements(text, masks), label)
    if not uses_synonyms:
        return [words[index] for index in argsort_with_tolerance(-masked_log_odds)]
    synonyms = [(word, get_synonyms(word.text)) for word in words]
    synonym_log_odds = compute_log_odds(await oracle.estimate_replacements(text, synonyms), label)
    starts = np.cumsum([0, *(len(replacements) for _, replacements in synonyms[:-1])])
    # In log space, the denominator of the saliency softmax is a constant and can be omitted.
    log_saliency = np.exp(log_expit(-masked_log_odds))
    log_error = log_expit(-np.minimum.reduceat(synonym_log_odds, starts))
    return [words[index] for index in argsort_with_tolerance(log_saliency + log_error)]
