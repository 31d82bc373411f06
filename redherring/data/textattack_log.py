"""Real attacks from a CSV log that TextAttack wrote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from redherring.core.edits import Edited, compute_edits
from redherring.core.errors import DataError, require
from redherring.core.types import Example
from redherring.data.labels import normalize_label
from redherring.data.splits import (
    Corpus,
    check_texts,
    count_rows,
    exclude_examples,
    select_distinct,
    split_stratified,
)
from redherring.data.tables import normalize_name, read_table

_COLUMNS = ("original_text", "perturbed_text", "ground_truth_output")
# TextAttack's "file", "html" and "ansi" styles. A field name is wrapped twice, a changed word once.
_MARKUP_TEMPLATES = (r"\[\[{}\]\]", r"<font color = \w+>{}</font>", r"\x1b\[[\d:;]+m{}\x1b\[0m")
_MARKED_WORD = re.compile("|".join(t.format(r"([^\[\]]*?)") for t in _MARKUP_TEMPLATES))
_MARKED_FIELD_NAME = "|".join(t.format(t.format(r"\w+")) for t in _MARKUP_TEMPLATES)
_FIELD_PREFIX = re.compile(
    rf"(?:^|<SPLIT>|>>>>)(?:{_MARKED_FIELD_NAME}|Premise|Hypothesis|(?:Question|Sentence)[12]?): "
)


@dataclass(frozen=True)
class AttackLog:
    """Half of the log fits detectors and defences, and the other half scores them."""

    fit: list[Example]
    evaluation: list[Example]
    edited: dict[int, Edited]
    counts: Mapping[str, int]
    """The number of rows, and of those that are excluded for each reason."""

    def remove_from(self, corpus: Corpus) -> Corpus:
        """Return `corpus` without the texts that would leak between fitting and evaluation."""
        evaluation = exclude_examples(corpus.eval, self.fit)
        require(
            evaluation,
            "Every evaluation text is in the half of the log that is fitted on.",
            DataError,
        )
        train, fit = (
            exclude_examples(part, self.evaluation) for part in (corpus.train, corpus.fit)
        )
        details = {f"attack_log_{name}": count for name, count in self.counts.items()}
        return replace(
            corpus, train=train, fit=fit, eval=evaluation, details={**corpus.details, **details}
        )


def read_attack_log(path: Path) -> AttackLog:
    """Read the first attack on each distinct text in `path`. A pair's context must not change."""
    table = read_table(path, set(map(normalize_name, _COLUMNS)).__contains__)
    examples, edited = [], {}
    counts = {"row_count": len(table.rows), "unchanged_count": 0, "changed_context_count": 0}
    rows = zip(table.rows, *map(table.get_column, _COLUMNS), strict=True)
    for index, ((number, _), original_cell, perturbed_cell, label) in enumerate(rows):
        location = table.format_row(number)
        require(
            normalize_label(label).isdecimal(),
            f"{location} has the ground truth {label!r}, not a class number.",
            DataError,
        )
        context, original = _parse_input(original_cell, location)
        perturbed_context, perturbed = _parse_input(perturbed_cell, location)
        require(
            perturbed.strip() or not original.strip(),
            f"{location} has no perturbed_text.",
            DataError,
        )
        if context != perturbed_context:
            counts["changed_context_count"] += 1
        elif original == perturbed:
            counts["unchanged_count"] += 1
        else:
            examples.append(Example(index, original, int(normalize_label(label)), context))
            edited[index] = compute_edits(original, perturbed)
    check_texts(examples, str(path))
    counts = count_rows(examples) | counts
    distinct_examples = select_distinct(examples)
    require(distinct_examples, f"attack_log={path} has no usable attack: {counts}.", DataError)
    fit, score = split_stratified(distinct_examples, (0.5, 0.5))
    return AttackLog(fit, score, edited, counts)


def _parse_input(cell: str, location: str) -> tuple[str | None, str]:
    """Return the context, which only a pair has, and the text, without TextAttack's markup."""
    prefix, *fields = _FIELD_PREFIX.split(cell)
    if prefix or len(fields) < 2:
        return None, _strip_markup(cell)
    require(
        len(fields) == 2, f"{location} has {len(fields)} input fields. The limit is 2.", DataError
    )
    return _strip_markup(fields[0]), _strip_markup(fields[1])


def _strip_markup(text: str) -> str:
    return _MARKED_WORD.sub(r"\1\2\3", text).replace("<SPLIT>", "\n")
