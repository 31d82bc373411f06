"""The meaning guard of release 0.1.0, with which `verify` checks the runs that it stored.

Each added word must be an adverb that fits its context, and the original must entail the result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from more_itertools import all_unique, split_into

from redherring.core.edits import Edited, split_on_spaces
from redherring.core.scores import probabilities
from redherring.core.types import MaskQuery
from redherring.lexicon import adverbs
from redherring.models import hub
from redherring.models.classifier import TransformerClassifier, load_classifier
from redherring.models.masked_lm import load_mask_model

_CONTEXT_WORD_COUNT = 30  # on each side of an edit


@dataclass(frozen=True)
class AdverbGuard:
    mask_model: str = "google-bert/bert-base-uncased"
    top: int = 100
    """An added word must be among the mask model's `top` most probable words for its position."""
    min_adverb_share: float = 0.3
    """Except before an adjective, adverbs must have this fraction of the probability there."""
    entailment_model: str = "cross-encoder/nli-MiniLM2-L6-H768"
    min_entailment: float = 0.5
    """The original must entail the edited text with this probability."""

    def check_edits(self, texts: Sequence[Edited]) -> list[bool]:
        """Return whether each of `texts` passes."""
        candidates = [t for t in dict.fromkeys(texts) if t.edits and _adds_only_harmless_words(t)]
        insertions = [[(t.original, e.start, e.new.strip()) for e in t.edits] for t in candidates]
        candidates = list(compress(candidates, _check_groups(insertions, self._check_fillers)))
        excerpts = [list(_extract_excerpts(text)) for text in candidates]
        passed = set(compress(candidates, _check_groups(excerpts, self._check_entailment)))
        return [not text.edits or text in passed for text in texts]

    def _check_fillers(self, insertions: list[tuple[str, int, str]]) -> list[bool]:
        model = load_mask_model(self.mask_model, "guard.mask_model", "auto")
        queries = [MaskQuery(text[:i], text[i:], self.top) for text, i, _ in insertions]
        rows = zip(insertions, queries, model.compute_probabilities(queries), strict=True)
        return [
            word in adverbs.select_adverbs(query, prediction, self.min_adverb_share)
            for (_, _, word), query, prediction in rows
        ]

    def _check_entailment(self, texts: list[Edited]) -> list[bool]:
        classifier = self._entailment_classifier
        index = [name.casefold() for name in classifier.classes].index("entailment")
        scores = probabilities(classifier([(text.original, text.text) for text in texts]))
        return list(scores[:, index] >= self.min_entailment)

    @cached_property
    def _entailment_classifier(self) -> TransformerClassifier:
        return load_classifier(hub.locate_model(self.entailment_model, "guard.entailment_model"))


def _check_groups[Item](
    groups: list[list[Item]], check_batch: Callable[[list[Item]], list[bool]]
) -> list[bool]:
    """Return whether all items of each of `groups` pass `check_batch`, which is called once."""
    items = [item for group in groups for item in group]
    results = check_batch(items) if items else []
    return list(map(all, split_into(results, map(len, groups))))


def _adds_only_harmless_words(text: Edited) -> bool:
    words = [edit.new.strip() for edit in text.edits]
    return (
        not any(edit.old for edit in text.edits)
        and all_unique(edit.start for edit in text.edits)
        and all_unique(words)
        and all(map(adverbs.is_harmless, words))
    )


def _extract_excerpts(text: Edited) -> set[Edited]:
    """Return the context of each edit: an entailment model misses one word in a long `text`."""
    words, excerpts = split_on_spaces(text.original), set()
    for edit in text.edits:
        index = sum(word.start < edit.start for word in words)
        context = words[max(0, index - _CONTEXT_WORD_COUNT) : index + _CONTEXT_WORD_COUNT]
        start, end = context[0].start, context[-1].end
        edits = (replace(e, start=e.start - start) for e in text.edits if start <= e.start < end)
        excerpts.add(Edited(text.original[start:end], tuple(edits)))
    return excerpts
