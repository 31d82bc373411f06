"""Reads the label strings, and the output of transformers' pipeline, that callables may return."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from redherring.core.errors import ModelError, require
from redherring.data.labels import normalize_label

_PIPELINE_TASKS = ("text-classification", "sentiment-analysis")


def request_all_labels(function: Any) -> Any:
    """Return `function`. If it is a pipeline, it then truncates texts and scores every label."""
    return partial(function, top_k=None, truncation=True) if _is_pipeline(function) else function


def read_label_scores(output: Any) -> dict[str, float] | None:
    """Return the score of each label in one text's `output`, or None if it names no label."""
    if isinstance(output, str):
        return {output: 1.0}
    entries = [output] if isinstance(output, Mapping) else output
    if not (isinstance(entries, list) and entries and all(map(_is_label_entry, entries))):
        return None
    return {str(entry["label"]): float(entry["score"]) for entry in entries}


def find_class_names(function: Any, output: Any) -> Sequence[object] | None:
    """Return the classes that `function` declares, or else all those that its `output` scores."""
    if _is_pipeline(function):
        return [name for _, name in sorted(function.model.config.id2label.items())]
    scores = read_label_scores(output) or {}
    return getattr(function, "classes_", sorted(scores) if len(scores) > 1 else None)


def convert_to_row(scores: dict[str, float], classes: Sequence[object] | None) -> list[float]:
    """Return `scores`, from `read_label_scores`, in the order of `classes`."""
    require(
        classes is not None,
        f"The classifier returned the label {next(iter(scores))!r:.80}. Set classifier.classes "
        "(classes= in Python) to all of its labels.",
    )
    keys = [normalize_label(name) for name in classes or ()]
    by_key = {normalize_label(name): score for name, score in scores.items()}
    require(
        by_key.keys() <= set(keys),
        f"The classifier returned the labels {list(scores)!r:.80}, but its classes are {keys}.",
        ModelError,
    )
    remainder, missing_count = 1 - sum(by_key.values()), len(keys) - len(by_key)
    require(
        missing_count <= 1 or remainder == 0,
        f"The classifier scored {len(by_key)} of its {len(keys)} classes. Call a pipeline with "
        "top_k=None.",
        ModelError,
    )
    return [by_key.get(key, remainder) for key in keys]


def _is_pipeline(function: Any) -> bool:
    return getattr(function, "task", None) in _PIPELINE_TASKS and hasattr(function, "model")


def _is_label_entry(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "label" in entry and hasattr(entry.get("score"), "real")
