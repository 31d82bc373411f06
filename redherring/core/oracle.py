"""An attack's interface to the models, for one text. It counts queries and enforces budgets."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import chunked

from redherring.core.edits import Edited, Word, filter_words_in_range
from redherring.core.failed_queries import QueryError
from redherring.core.objectives import QueriedModel
from redherring.core.scheduler import Request
from redherring.core.scores import argsort_with_tolerance, compute_log_odds
from redherring.core.types import (
    AdditionQuery,
    Estimator,
    Example,
    Floats,
    MaskQuery,
    Verdict,
    find_editable_start,
    join_pair,
)
from redherring.core.variants import Variants

_TEXTS_PER_REQUEST = 512  # bounds memory when every word of a long text has a variant
_SHORTLIST_LENGTH = 2


class OutOfBudget(Exception):  # noqa: N818 - the normal end of a search, not an error
    """An attack catches this and returns its best text so far."""


@dataclass(frozen=True)
class OracleBackends:
    """Batch functions, shared by all texts under attack."""

    classify: Callable[[Sequence[str]], Floats]
    get_window: Callable[[str], range]
    detect: Callable[[Sequence[str]], Sequence[Verdict | None]]
    """None is a failed query."""
    infill: Callable[[Sequence[MaskQuery]], list[list[str]]]
    keeps_meaning: Callable[[Sequence[Edited]], list[bool]]
    propose_additions: Callable[[Sequence[AdditionQuery]], list[dict[str, float]]]
    classify_variants: Callable[[Sequence[Variants]], list[Floats]] | None = None
    """Without it, variants go to `classify` as strings."""
    screen: Estimator | None = None
    """Replaces `detect` for a text with a reference. The verdicts that it flags are exact."""
    estimate_variants: Callable[[Sequence[Variants]], list[Floats]] | None = None
    can_estimate: Callable[[str], bool] = lambda _text: False
    """Whether `estimate_variants` accepts the variants of a text."""
    should_prefetch: Callable[[], bool] = lambda: False
    """Whether scoring candidates early pays now: a call costs more than a few unneeded rows."""
    has_classifier: bool = True
    """If false, `classify` gives every text the true label."""


class Oracle:
    def __init__(
        self,
        example: Example,
        backends: OracleBackends,
        budgets: dict[QueriedModel, int],
        seed: int = 0,
    ) -> None:
        self.rng = random.Random(f"{seed}:{example.input}")
        self.queries: dict[QueriedModel, int] = {"classifier": 0, "detector": 0}
        self.ran_out, self.has_classifier = False, backends.has_classifier
        self._example, self._backends, self._budgets = example, backends, budgets
        self._offset = find_editable_start(example.input)
        self._prefetched_labels: dict[str, int] = {}
        self._prefetched_verdicts: dict[str, Verdict | None] = {}

    async def classify(self, texts: Iterable[Edited]) -> Floats:
        """Return the classifier's logits for `texts`, of which there must be at least one."""
        logits = []
        for inputs in chunked(map(self._join_input, texts), _TEXTS_PER_REQUEST):
            self._count_queries("classifier", len(inputs))
            logits.append(await Request(self._backends.classify, inputs))
        return np.concatenate(logits)

    async def classify_replacements(
        self, text: Edited, replacements: Sequence[tuple[Word, Sequence[str]]]
    ) -> Floats:
        """Return the logits of `text.replace(word, new)` for each new string in `replacements`."""
        return await self._query_variants(self._backends.classify_variants, text, replacements)

    async def estimate_replacements(
        self, text: Edited, replacements: Sequence[tuple[Word, Sequence[str]]]
    ) -> Floats:
        """As `classify_replacements`, but `screening` estimates the logits if `text` is long."""
        if not self._backends.can_estimate(self._join_input(text)):
            return await self.classify_replacements(text, replacements)
        return await self._query_variants(self._backends.estimate_variants, text, replacements)

    async def shortlist_replacements(
        self, text: Edited, word: Word, replacements: Sequence[str]
    ) -> Sequence[str]:
        """Return the `replacements` of `word` with the lowest estimated p(true label).

        All are returned if `text` cannot be estimated or there are few. All count as queries.
        """
        is_few = len(replacements) <= 2 * _SHORTLIST_LENGTH
        if is_few or not self._backends.can_estimate(self._join_input(text)):
            return replacements
        logits = await self.estimate_replacements(text, [(word, replacements)])
        self.queries["classifier"] -= _SHORTLIST_LENGTH
        order = argsort_with_tolerance(-compute_log_odds(logits, self._example.label))
        return [replacements[index] for index in sorted(order[:_SHORTLIST_LENGTH])]

    async def prefetch_candidates(
        self, texts: Sequence[Edited], correct_only: bool = True, reference: Edited | None = None
    ) -> None:
        """Announce that `is_correct` and `detect`, with `reference`, may follow for `texts`.

        They may then be scored in one batch. Queries are still counted only when they are made.
        With `correct_only`, the detector is run only on those that the classifier gets right.
        """
        if not (texts and self._backends.should_prefetch()):
            return
        inputs = list(map(self._join_input, texts))
        if correct_only:
            labels = (await Request(self._backends.classify, inputs)).argmax(axis=1).tolist()
            self._prefetched_labels = dict(zip(inputs, labels, strict=True))
            inputs = [t for t in inputs if self._prefetched_labels[t] == self._example.label]
        if inputs := inputs[: self._budgets["detector"] - self.queries["detector"]]:
            verdicts = await self._request_verdicts(inputs, reference)
            self._prefetched_verdicts = dict(zip(inputs, verdicts, strict=True))

    async def is_correct(self, text: Edited) -> bool:
        """Whether the classifier gives `text` the true label."""
        if (label := self._prefetched_labels.get(self._join_input(text))) is None:
            return bool((await self.classify([text])).argmax() == self._example.label)
        self._count_queries("classifier", 1)
        return label == self._example.label

    async def compute_log_odds(self, texts: Iterable[Edited]) -> Floats:
        """Return the log-odds of the true label for each of `texts`."""
        return compute_log_odds(await self.classify(texts), self._example.label)

    async def rank_by_deletion(self, words: Sequence[Word]) -> list[Word]:
        """Return `words`, starting with the one whose deletion lowers p(true label) most."""
        if not words:
            return []
        text = Edited(self._example.text)
        deletions = [(text.include_following_space(word), ("",)) for word in words]
        # Against a detector that is not screened, an estimate's effect has not been measured.
        classify = (
            self.estimate_replacements if self._backends.screen else self.classify_replacements
        )
        odds = compute_log_odds(await classify(text, deletions), self._example.label)
        return [words[index] for index in argsort_with_tolerance(-odds)]

    async def detect(self, text: Edited, reference: Edited | None = None) -> Verdict:
        """Return the detector's verdict on `text`. A failed query ends the search.

        If `text` is one edit away from a `reference`, `screening` may estimate it. A flag is always
        exact, but an estimate may miss one: see `is_missed_flag`.
        """
        self._count_queries("detector", 1)
        joined = self._join_input(text)
        if (verdict := self._prefetched_verdicts.get(joined)) is None:
            [verdict] = await self._request_verdicts([joined], reference)
        if verdict is None:
            raise QueryError("A detector query failed.", [joined])
        return verdict

    async def is_missed_flag(self, text: Edited) -> bool:
        """Whether `text`, which `detect` has just passed with a reference, is in fact flagged."""
        if self._backends.screen is None:
            return False
        [verdict] = await self._request_verdicts([self._join_input(text)], None)
        return verdict is not None and verdict.flagged

    async def infill(self, text: Edited, *, before: Word, top: int) -> list[str]:
        """Return the mask model's `top` words for the position in `text` `before` a word."""
        [fillers] = await Request(
            self._backends.infill, [MaskQuery(*text.split_before(before), top)]
        )
        return fillers

    async def keeps_meaning(self, text: Edited) -> bool:
        """Whether `text` passes the meaning guard."""
        [verdict] = await self.check_meaning([text])
        return verdict

    async def check_meaning(self, texts: Sequence[Edited]) -> list[bool]:
        """Return whether each of `texts` passes the meaning guard."""
        return await Request(self._backends.keeps_meaning, texts)

    async def propose_additions(
        self, phrases_by_offset: Mapping[int, Sequence[str]]
    ) -> list[dict[str, float]]:
        """Return the meaning guard's words and the given phrases for each offset in the original.

        Each has the prior log-odds that it is acceptable there.
        """
        queries = [AdditionQuery(self._example.text, *item) for item in phrases_by_offset.items()]
        return await Request(self._backends.propose_additions, queries) if queries else []

    def words(self, split: Callable[[str], list[Word]]) -> list[Word]:
        """Return the original's words, as `split` finds them, inside the classifier's window."""
        return filter_words_in_range(
            self._get_window(self._example.input), split(self._example.text)
        )

    def is_within_window(self, text: Edited) -> bool:
        """Whether every edit of `text` is inside the classifier's window."""
        window = self._get_window(self._join_input(text))
        return len(window) == len(text.text) or _contains_edits(window, text)

    def filter_visible(self, text: Edited, word: Word, replacements: Sequence[str]) -> list[str]:
        """Return the `replacements` of `word` that keep every edit of `text` inside the window."""
        visible, variants = [], self._create_variants(text, [(word, replacements)])
        for new, joined in zip(replacements, variants, strict=True):
            window = self._get_window(joined)
            is_whole = len(window) == len(joined) - self._offset
            if is_whole or _contains_edits(window, text.replace(word, new)):
                visible.append(new)
        return visible

    async def _request_verdicts(
        self, inputs: list[str], reference: Edited | None
    ) -> Sequence[Verdict | None]:
        if reference is None or self._backends.screen is None:
            return await Request(self._backends.detect, inputs)
        return await Request(
            self._backends.screen, [(self._join_input(reference), t) for t in inputs]
        )

    async def _query_variants(
        self,
        backend: Callable[[Sequence[Variants]], list[Floats]] | None,
        text: Edited,
        replacements: Sequence[tuple[Word, Sequence[str]]],
    ) -> Floats:
        variants = self._create_variants(text, replacements)
        count = len(variants)
        for start in range(0, count, _TEXTS_PER_REQUEST):
            self._count_queries("classifier", min(_TEXTS_PER_REQUEST, count - start))
        if backend is None:
            return await Request(self._backends.classify, list(variants))
        [logits] = await Request(backend, [variants], count)
        return logits

    def _create_variants(
        self, text: Edited, replacements: Sequence[tuple[Word, Sequence[str]]]
    ) -> Variants:
        substitutions = []
        for word, strings in replacements:
            start = self._offset + text.find_offset(word)
            substitutions.append((start, start + len(word.text), strings))
        return Variants(self._join_input(text), substitutions)

    def _get_window(self, joined: str) -> range:
        window = self._backends.get_window(joined)
        return range(window.start - self._offset, window.stop - self._offset)

    def _join_input(self, text: Edited) -> str:
        return join_pair(self._example.context, text.text)

    def _count_queries(self, model: QueriedModel, count: int) -> None:
        if model == "classifier" and not self.has_classifier:
            return
        if self.queries[model] + count > self._budgets[model]:
            self.ran_out = True
            raise OutOfBudget
        self.queries[model] += count


def _contains_edits(window: range, text: Edited) -> bool:
    return all(
        window.start <= span.start and span.end <= window.stop for span in text.iterate_spans()
    )
