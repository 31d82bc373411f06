"""`dataset.positive_labels` and `dataset.id_column`."""

from pathlib import Path

import pytest

from redherring import RedHerringError
from redherring.data.custom import FileData, ListData
from redherring.data.named import NamedData

LABELS = ("hate", "neither", "offensive", "question")


def write_rows(*extra_lines):
    lines = [f"{index:04},post number {index},{LABELS[index % 4]}" for index in range(40)]
    Path("rows.csv").write_text("\n".join(["ID,text,label", *lines, *extra_lines]))
    return "rows.csv"


@pytest.mark.parametrize(
    ("for_fitting", "expected_sizes"), [(True, [12, 4, 4]), (False, [0, 0, 20])]
)
def test_positives_leave_every_part(for_fitting, expected_sizes):
    corpus = FileData(path=write_rows(), positive_labels=["Offensive", "hate"]).load(for_fitting)
    positives = corpus.positives
    assert (positives.labels, corpus.labels.values) == (LABELS[::2], LABELS[1::2])
    harmless_parts = (corpus.train, corpus.fit, corpus.eval)
    positive_parts = (positives.train, positives.fit, positives.eval)
    assert list(map(len, harmless_parts)) == list(map(len, positive_parts)) == expected_sizes
    assert {e.id % 4 for part in positive_parts for e in part} == {0, 2}
    assert all(corpus.labels.values[e.label] == LABELS[e.id % 4] for e in corpus.eval)


def test_text_with_both_kinds_of_label_is_only_a_positive():
    path = write_rows("a,Post number 0!,neither", "b,,hate")
    corpus = FileData(path=path, positive_labels=["hate"]).load(False)
    assert [example.id for example in corpus.eval[-2:]] == [39, 41]
    assert (corpus.details["positive_count"], corpus.details["conflict_count"]) == (10, 1)


def test_built_in_data_keeps_its_class_indices():
    corpus = NamedData("demo", positive_labels=["negative"]).load()
    assert {example.label for example in corpus.eval} == {1}
    assert len(corpus.eval) + len(corpus.positives.eval) == len(NamedData("demo").load().eval)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"positive_labels": ["hat"]}, "Did you mean 'hate'"),
        ({"positive_labels": "hate"}, "must be a list"),
        ({"positive_labels": LABELS}, "none can be attacked"),
        ({"positive_labels": ["hate"], "label_column": "none"}, "needs labels"),
        ({"positive_labels": ["hate"], "fit_on": "demo"}, r"Remove dataset\.fit_on"),
        ({"id_column": "key"}, "has no column 'key'"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    with pytest.raises(RedHerringError, match=message):
        FileData(path=write_rows(), **settings).load()


def test_ids_are_read_as_written():
    assert FileData(path=write_rows()).load().source_ids[7] == "0007"
    assert FileData(path=write_rows(), id_column="none").load().source_ids == {}
    assert ListData(texts=["a", "b"], text_ids=[5, "x"]).load().source_ids == {0: "5", 1: "x"}


def test_nested_id_is_not_selected_by_name():
    Path("rows.jsonl").write_text('{"_id": {"oid": "1"}, "key": 9007199254740993, "text": "a"}')
    assert FileData(path="rows.jsonl").load(False).source_ids == {}
    corpus = FileData(path="rows.jsonl", id_column="key").load(False)
    assert corpus.source_ids == {0: "9007199254740993"}


@pytest.mark.parametrize("labels", [["question", "neither"], ["question", "hate", "neither"]])
def test_class_labels_need_not_list_the_positive_ones(labels):
    data = FileData(path=write_rows(), labels=labels, positive_labels=["hate", "offensive"])
    corpus = data.load(False)
    assert (corpus.labels.values, len(corpus.positives.eval)) == (tuple(labels), 20)
    assert all(labels[example.label] == LABELS[example.id % 4] for example in corpus.eval)
