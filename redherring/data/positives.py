"""Separates the rows that a detector should flag from the harmless rows."""

from collections.abc import Sequence
from dataclasses import replace

from redherring.core.errors import DataError, require, require_choice
from redherring.core.types import UNLABELLED, Example
from redherring.data.labels import normalize_label
from redherring.data.splits import Corpus, Labels, Positives, normalize_for_deduplication


def separate_positives(
    corpus: Corpus,
    positive_labels: Sequence[object] | None,
    class_labels: Sequence[object] | None = None,
) -> Corpus:
    """Move the rows of `corpus` that have one of `positive_labels` to its `positives`.

    `class_labels` is `dataset.labels`, which need not hold them.
    """
    if not positive_labels:
        return corpus if positive_labels is None else replace(corpus, positives=Positives(()))
    indices = _find_label_indices(corpus.labels, positive_labels)
    parts = (corpus.train, corpus.fit, corpus.eval)
    positive_parts = [
        [replace(e, label=UNLABELLED) for e in part if e.label in indices and not e.is_blank]
        for part in parts
    ]
    labels = _select_class_labels(corpus.labels, indices, class_labels)
    positive_keys = {normalize_for_deduplication(e) for part in positive_parts for e in part}
    others = [[e for e in part if e.label not in indices or e.is_blank] for part in parts]
    train, fit, evaluation = (
        _select_harmless(part, positive_keys, corpus.labels, labels) for part in others
    )
    require(
        not all(example.is_blank for example in evaluation),
        "Every evaluation text has one of dataset.positive_labels, so none can be attacked.",
        DataError,
    )
    details = {
        **corpus.details,
        "positive_count": sum(map(len, positive_parts)),
        "conflict_count": sum(map(len, others)) - len(train) - len(fit) - len(evaluation),
    }
    positives = Positives(tuple(corpus.labels.values[index] for index in indices), *positive_parts)
    corpus = replace(corpus, train=train, fit=fit, eval=evaluation, details=details)
    return replace(corpus, labels=labels, eval_labels=labels, positives=positives)


def _find_label_indices(labels: Labels, positive_labels: Sequence[object]) -> list[int]:
    require(labels.values, "dataset.positive_labels needs labels. Set dataset.label_column.")
    values, keys = list(map(normalize_label, labels.values)), map(normalize_label, positive_labels)
    indices = set()
    for key in keys:
        require_choice("dataset.positive_labels", key, values)
        indices.add(values.index(key))
    return sorted(indices)


def _select_class_labels(
    labels: Labels, indices: Sequence[int], class_labels: Sequence[object] | None
) -> Labels:
    """Return `labels` without the positive ones at `indices`, unless they are known classes."""
    if labels.in_model_order:
        return replace(labels, values=labels.values[: len(class_labels or labels.values)])
    values = enumerate(labels.values)
    return Labels(tuple(value for index, value in values if index not in indices))


def _select_harmless(
    examples: Sequence[Example], positive_keys: set[str], old_labels: Labels, labels: Labels
) -> list[Example]:
    """Return the `examples` whose text no positive row has, with indices into `labels`."""
    new_indices = {old_labels.values.index(value): i for i, value in enumerate(labels.values)}
    return [
        replace(example, label=new_indices.get(example.label, UNLABELLED))
        for example in examples
        if example.is_blank or normalize_for_deduplication(example) not in positive_keys
    ]
