"""The built-in data sets."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from redherring.core.errors import DataError, require, require_choice, require_count
from redherring.core.types import UNLABELLED, Example
from redherring.data import hub
from redherring.data.labels import normalize_label
from redherring.data.positives import separate_positives
from redherring.data.splits import (
    Corpus,
    DataSource,
    Labels,
    check_texts,
    count_rows,
    split_stratified,
)
from redherring.data.tables import read_table

_DEMO_DIRECTORY = Path(__file__).with_name("demo")
_SENTIMENTS = ("negative", "positive")


class _Layout(NamedTuple):
    repository: str
    classes: tuple[str, ...]
    splits: tuple[str, ...]
    """The splits for train, fit and eval. If there are two, the second supplies fit and eval."""
    text_column: str = "text"
    hides_fit_labels: bool = False


_STANDARD_SPLITS = ("train", "validation", "test")
LAYOUTS = {
    "demo": _Layout("", _SENTIMENTS, _STANDARD_SPLITS),
    "rt": _Layout("cornell-movie-review-data/rotten_tomatoes", _SENTIMENTS, _STANDARD_SPLITS),
    "sst2": _Layout(
        "stanfordnlp/sst2", _SENTIMENTS, ("train", "test", "validation"), "sentence", True
    ),
    "ag_news": _Layout(
        "fancyzhx/ag_news", ("World", "Sports", "Business", "Sci/Tech"), ("train", "test")
    ),
    "imdb": _Layout("stanfordnlp/imdb", _SENTIMENTS, ("train", "test")),
    "sms_spam": _Layout("ucirvine/sms_spam", ("ham", "spam"), _STANDARD_SPLITS, "sms"),
}
_FIT_AND_EVAL_FRACTIONS = (0.3, 0.7)
_SINGLE_SPLIT_FRACTIONS = (0.8, 0.1, 0.1)


@dataclass(frozen=True)
class NamedData(DataSource):
    name: str
    max_words: int | None = None
    """Truncates the fit and evaluation texts to this many words, which bounds their cost."""
    positive_labels: Sequence[object] | None = None
    """The names of the classes that the detector should flag. Those rows are never attacked."""

    def __post_init__(self) -> None:
        require_choice("A built-in data set", self.name, LAYOUTS)
        if self.max_words is not None:
            require_count("dataset.max_words", self.max_words)

    def load(self, for_fitting: bool = True) -> Corpus:
        layout = LAYOUTS[self.name]
        train, *held_out = self._read_splits(layout)
        if len(held_out) == 1:
            held_out = split_stratified(held_out[0], _FIT_AND_EVAL_FRACTIONS)
        fit, evaluation = held_out
        if layout.hides_fit_labels:
            fit = [replace(example, label=UNLABELLED) for example in fit]
        check_texts([*fit, *evaluation], self.name)
        labels = Labels(layout.classes, in_model_order=True)
        corpus = Corpus(self.name, train, fit, evaluation, labels, labels).remove_leaks()
        if self.max_words is not None:
            fit, evaluation = map(self._truncate_texts, (corpus.fit, corpus.eval))
            corpus = replace(corpus, fit=fit, eval=evaluation).remove_leaks()
        corpus = replace(corpus, details=count_rows(corpus.eval))
        return separate_positives(corpus, self.positive_labels)

    def _read_splits(self, layout: _Layout) -> list[list[Example]]:
        if self.name == "demo":
            return [_read_file(_DEMO_DIRECTORY / f"{s}.jsonl", layout) for s in layout.splits]
        if root := os.environ.get("REDHERRING_DATA"):
            directory = Path(root).expanduser() / self.name
            return [_read_file(directory / f"{s}.jsonl.gz", layout) for s in layout.splits]
        splits = hub.load_splits(layout.repository, None, "set REDHERRING_DATA to a local copy")

        def read_split(split: str) -> list[Example]:
            columns = splits[split].to_dict()
            return _build_examples(columns[layout.text_column], columns["label"])

        if len(splits) == 1:
            return split_stratified(read_split("train"), _SINGLE_SPLIT_FRACTIONS)
        return list(map(read_split, layout.splits))

    def _truncate_texts(self, examples: Iterable[Example]) -> list[Example]:
        return [replace(e, text=" ".join(e.text.split()[: self.max_words])) for e in examples]


def _read_file(path: Path, layout: _Layout) -> list[Example]:
    require(
        path.is_file(),
        f"{path} is missing. Set REDHERRING_DATA to a directory that holds "
        f"{path.parent.name}/{path.name}, or unset it to use the hub.",
        DataError,
    )
    table, class_count = read_table(path, ("text", "label").__contains__), len(layout.classes)
    valid_labels = {str(label): label for label in range(UNLABELLED, class_count)}
    labels = [valid_labels.get(normalize_label(cell)) for cell in table.get_column("label")]
    if None in labels:
        raise DataError(
            f"Line {table.rows[labels.index(None)][0]} of {path} needs a label from 0 to "
            f"{class_count - 1}, or -1 if it is hidden."
        )
    return _build_examples(table.get_column("text", is_required=True), labels)


def _build_examples(texts: list[str], labels: list[Any]) -> list[Example]:
    return list(map(Example, range(len(texts)), texts, labels, strict=True))
