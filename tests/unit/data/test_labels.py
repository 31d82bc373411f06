import pytest

from redherring.core.errors import DataError
from redherring.data.labels import align_labels
from redherring.data.splits import Labels

UNNAMED_CLASSES = ("LABEL_0", "LABEL_1", "LABEL_2", "LABEL_3")


@pytest.mark.parametrize(
    ("values", "classes", "expected"),
    [
        (("neg", "pos"), ("POSITIVE", "NEGATIVE"), [1, 0]),
        (("Positive",), ("neg", "pos"), [1]),
        (("0E-01", "1.0"), ("NEGATIVE", "POSITIVE"), [0, 1]),
        (("1", "2", "3", "4"), UNNAMED_CLASSES, [0, 1, 2, 3]),
        (("-1", "1"), UNNAMED_CLASSES[:2], [0, 1]),
        (("False", "True"), UNNAMED_CLASSES[:2], [0, 1]),
    ],
)
def test_labels_map_by_name_or_order(values, classes, expected):
    assert align_labels(Labels(values), classes) == expected


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (("ham", "spam"), UNNAMED_CLASSES[:2]),
        (("1", "2"), UNNAMED_CLASSES),
        (("0", "1", "2"), UNNAMED_CLASSES[:2]),
    ],
)
def test_ambiguous_labels_error_names_the_setting(values, classes):
    with pytest.raises(DataError, match=rf"{', '.join(values)}.*dataset\.labels"):
        align_labels(Labels(values), classes)


def test_hidden_labels_are_refused():
    with pytest.raises(DataError, match="Every label is -1"):
        align_labels(Labels(("-1",)), UNNAMED_CLASSES[:2])
