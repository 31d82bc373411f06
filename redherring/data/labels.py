"""Matches a data set's label values with a classifier's classes."""

import re
import unicodedata
from collections.abc import Sequence

from redherring.core.errors import DataError, require
from redherring.data.splits import Labels

_NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d*)?(?:e[+-]?\d{1,2})?")
_MISSING_VALUE = re.compile(r"nan|-?inf|#n/a|#[a-z/0]+[!?]")  # the last two are spreadsheet errors
_BOOLEAN_CLASSES = {"false": 0, "no": 0, "true": 1, "yes": 1}
_MIN_ABBREVIATION_LENGTH = 3


def normalize_label(value: object) -> str:
    """Return a key for `value` that is equal for " Pos" and "pos", and for "1.0" and 1."""
    text = unicodedata.normalize("NFC", str(value)).strip().casefold()
    if _MISSING_VALUE.fullmatch(text):
        return ""
    if _NUMBER.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def sort_naturally(values: set[str]) -> tuple[str, ...]:
    """Sort the integers among `values` numerically, and the others alphabetically."""
    return tuple(sorted(values, key=lambda v: (int(v) if _is_integer(v) else 0, v)))


def align_labels(labels: Labels, classes: Sequence[str]) -> list[int]:
    """Return the index in `classes` of each of `labels`: by name, or else by unambiguous order."""
    values, names = list(map(normalize_label, labels.values)), list(map(normalize_label, classes))
    require(
        values != ["-1"],
        "Every label is -1, which marks hidden labels. Set dataset.label_column=none to use the "
        "classifier's predictions.",
        DataError,
    )
    is_ordered = labels.in_model_order and len(values) == len(names)
    matches = [_match_names(value, names) for value in values]
    by_name = [indices[0] for indices in matches if len(indices) == 1]
    if len(set(by_name)) == len(values) and not (is_ordered and all(map(_is_integer, values))):
        return by_name
    if is_ordered:
        return list(range(len(names)))
    if (by_number := _align_by_number(values, len(names))) is not None:
        return by_number
    preview = ", ".join(f"{value:.30}" for value in labels.values[:12])
    raise DataError(
        f"Cannot match the {len(values)} labels [{preview}] with the classifier's {len(names)} "
        f"classes [{', '.join(classes)}]. Set dataset.labels=[...] to one label value for each "
        "class, in the classifier's order."
    )


def _match_names(value: str, names: list[str]) -> list[int]:
    if value in names:
        return [names.index(value)]
    return [
        index
        for index, name in enumerate(names)
        if _is_abbreviation(value, name) or _is_abbreviation(name, value)
    ]


def _is_abbreviation(prefix: str, word: str) -> bool:
    return len(prefix) >= _MIN_ABBREVIATION_LENGTH and prefix.isalpha() and word.startswith(prefix)


def _align_by_number(values: list[str], class_count: int) -> list[int] | None:
    if class_count == 2 and all(value in _BOOLEAN_CLASSES for value in values):
        return [_BOOLEAN_CLASSES[value] for value in values]
    if not all(map(_is_integer, values)):
        return None
    numbers = [int(value) for value in values]
    low, high = min(numbers), max(numbers)
    if high < class_count and (low == 0 or (low == 1 and class_count == 2)):
        return numbers
    if low >= 1 and high == class_count:
        return [number - 1 for number in numbers]
    if class_count == 2 and set(numbers) == {-1, 1}:
        return [max(number, 0) for number in numbers]
    return None


def _is_integer(value: str) -> bool:
    return value.removeprefix("-").isdecimal()
