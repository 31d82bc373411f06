"""A classifier's logits for a text with each word masked in turn: exact, or estimated."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from redherring.core.edits import find_chunk_spans
from redherring.core.types import Classifier, Floats, find_editable_start
from redherring.core.variants import UNCHANGED, Variants
from redherring.models.capabilities import classify_variants

_WORDS_PER_RECOMPUTED_MASK = 30


class MaskedText(NamedTuple):
    text: str
    spans: list[tuple[int, int]]
    """The offsets of the words to mask."""
    word_count: int
    """Including the words outside the classifier's window."""


class MaskedLogits(NamedTuple):
    texts: list[MaskedText]
    logits: Floats
    """For each text, its unchanged row and then one row for each of its spans."""

    def count_rows(self) -> np.ndarray:
        return np.array([1 + len(text.spans) for text in self.texts])

    def split_logits(self) -> list[Floats]:
        return np.split(self.logits, self.count_rows().cumsum()[:-1])


def compute_masked_logits(texts: Iterable[str], classifier: Classifier) -> MaskedLogits:
    """Mask each word of `texts` that is inside the window of `classifier`."""
    return _classify_masks((find_masks(text, classifier) for text in texts), classifier)


def estimate_masked_logits(
    pairs: Sequence[tuple[str, str]], classifier: Classifier
) -> MaskedLogits:
    """Estimate `compute_masked_logits` for the second text of each of `pairs`.

    The first is its reference, from which it differs in one span. A mask is taken to change the
    logits as much as in the reference. Only the masks of new words, and the few that lower the
    reference's predicted class most, are computed.
    """
    exact = compute_masked_logits(dict.fromkeys(reference for reference, _ in pairs), classifier)
    references = {t.text: (t, x) for t, x in zip(exact.texts, exact.split_logits(), strict=True)}
    texts = [find_masks(text, classifier) for _, text in pairs]
    changes, selections = [], []
    for (reference_text, _), text in zip(pairs, texts, strict=True):
        reference, logits = references[reference_text]
        rows = _find_reference_rows(reference, text)
        changes.append(logits[[0, *rows]] - logits[0])
        selections.append(_select_masks(rows, logits[rows, logits[0].argmax()]))
    selected = (
        text._replace(spans=[text.spans[index] for index in indices])
        for text, indices in zip(texts, selections, strict=True)
    )
    computed = _classify_masks(selected, classifier).split_logits()
    for estimates, indices, logits in zip(changes, selections, computed, strict=True):
        estimates += logits[0]
        estimates[1:][indices] = logits[1:]
    return MaskedLogits(texts, np.concatenate(changes))


def count_estimated_rows(word_count: int) -> int:
    """Return the rows of one estimate: the text's own, its new word's, and the strongest masks."""
    return 3 + word_count // _WORDS_PER_RECOMPUTED_MASK


def find_masks(text: str, classifier: Classifier) -> MaskedText:
    """Return `text` with the offsets of its editable words inside the window of `classifier`."""
    spans = find_chunk_spans(text, find_editable_start(text))
    window = classifier.get_window(text)
    first, stop = window.start, window.stop
    return MaskedText(text, [s for s in spans if first < s[1] and s[0] < stop], len(spans))


def _classify_masks(texts: Iterable[MaskedText], classifier: Classifier) -> MaskedLogits:
    """`texts` is read lazily, so that finding the masks overlaps with a GPU's work."""
    read_texts, mask = [], (classifier.unknown_token,)

    def generate_variants() -> Iterator[Variants]:
        for text in texts:
            read_texts.append(text)
            yield Variants(text.text, [UNCHANGED, *((a, b, mask) for a, b in text.spans)])

    return MaskedLogits(read_texts, classify_variants(classifier, generate_variants()))


def _find_reference_rows(reference: MaskedText, text: MaskedText) -> list[int]:
    """Return the reference's row for each span of `text`, or 0 for a word that it lacks."""
    prefix_length = sum(takewhile(bool, map(eq, reference.text, text.text, strict=False)))
    growth = len(text.text) - len(reference.text)
    rows = {
        (start, reference.text[start:end]): row
        for row, (start, end) in enumerate(reference.spans, 1)
    }
    return [
        rows.get((start - growth * (end > prefix_length), text.text[start:end]), 0)
        for start, end in text.spans
    ]


def _select_masks(reference_rows: list[int], reference_logits: Floats) -> list[int]:
    """Return the indices of the new words, and of those with the lowest `reference_logits`."""
    is_new = np.equal(reference_rows, 0)
    known = [index for index in reference_logits.argsort(kind="stable") if not is_new[index]]
    count = 1 + len(reference_rows) // _WORDS_PER_RECOMPUTED_MASK
    return sorted(chain(np.flatnonzero(is_new), known[:count]))
