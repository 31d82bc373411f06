"""PWWS by an attacker who knows the detector: the text must flip the classifier and pass it."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass

from redherring.attacks.pwws import rank_words, substitute_greedily
from redherring.core.edits import Edited, Word
from redherring.core.objectives import EVASION
from redherring.core.oracle import Oracle, OutOfBudget
from redherring.core.recipes import Attack
from redherring.core.scores import TIE_TOLERANCE, argsort_with_tolerance, compute_log_odds
from redherring.core.types import Example
from redherring.lexicon.wordnet import get_synonyms

_ALTERNATIVES_PER_WORD = 2


@dataclass(frozen=True, kw_only=True)
class AdaptivePWWS(Attack):
    algorithm_version = 2
    ignores_seed = True

    name: str = "adaptive_pwws"
    budget: int | None = 30
    objective = EVASION

    def should_skip(self, correct: bool, flagged: bool) -> bool:
        return not correct

    async def search(self, example: Example, oracle: Oracle) -> Edited:
        search = _EvasionSearch(example, oracle)
        with suppress(OutOfBudget):
            async with aclosing(search.generate_candidates()) as candidates:
                async for text in candidates:
                    if await search.query_detector(text):
                        break
        return search.best


class _EvasionSearch:
    def __init__(self, example: Example, oracle: Oracle) -> None:
        self._example, self._oracle = example, oracle
        self.best = Edited(example.text)
        """The flipped text that passes or has the lowest score. Without one, PWWS's last."""
        self._scores: dict[Edited, float] = {}

    async def generate_candidates(self) -> AsyncGenerator[Edited]:
        """Yield flipped texts: each step of PWWS, and then changes to one word of `best`."""
        words = await rank_words(self.best, self._example.label, self._oracle)
        [log_odds] = await self._oracle.compute_log_odds([self.best])
        async for text, logits in substitute_greedily(self._example, words, log_odds, self._oracle):
            if logits.argmax() != self._example.label:
                yield text
            elif not self._scores:
                self.best = text
        query_count = 0
        while len(self._scores) > query_count:
            query_count = len(self._scores)
            for word in words:
                for text in await self._list_alternatives(word):
                    yield text

    async def query_detector(self, text: Edited) -> bool:
        """Return whether the detector passes `text`, which then becomes `best`."""
        flagged, self._scores[text] = await self._oracle.detect(text)
        best_score = self._scores.get(self.best, float("inf"))
        if not flagged or self._scores[text] < best_score - TIE_TOLERANCE:
            self.best = text
        return not flagged

    async def _list_alternatives(self, word: Word) -> Sequence[Edited]:
        """Return unsent, flipped texts that differ from `best` in `word`, its own form first."""
        base = Edited(
            self.best.original, tuple(e for e in self.best.edits if e.start != word.start)
        )
        synonyms = self._oracle.filter_visible(base, word, get_synonyms(word.text))
        logits = await self._oracle.classify_replacements(base, [(word, [word.text, *synonyms])])
        texts = [base, *(base.replace(word, synonym) for synonym in synonyms)]
        order = argsort_with_tolerance(-compute_log_odds(logits, self._example.label))
        return [
            texts[index]
            for index in sorted(order, key=bool)
            if logits[index].argmax() != self._example.label and texts[index] not in self._scores
        ][:_ALTERNATIVES_PER_WORD]
