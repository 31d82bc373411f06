"""The human study of the paper's section 6.2.1: exports a blind sheet, and scores the answers."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import get_args

from redherring.core.errors import DataError, require
from redherring.core.records import Record
from redherring.data.labels import normalize_label
from redherring.data.tables import read_table
from redherring.metrics.statistics import Rate
from redherring.report.examples import get_class_name
from redherring.report.export import write_csv
from redherring.report.terms import has_classifier, has_labelled_positives
from redherring.storage.files import write_text
from redherring.storage.run_result import Run
from redherring.storage.schemas import StudyGroup, StudyItem, StudyKey

_KEY_FILE = "key.json"
_SHEET_COLUMNS = ["item", "text", "classifier", "detector", "answer"]
_ANSWERS = dict.fromkeys(("yes", "y", "1", "true", "attack"), True) | dict.fromkeys(
    ("no", "n", "0", "false", "no attack"), False
)
_INSTRUCTIONS = """\
Each row of sheet.csv shows a text, the label that a classifier gave it, and the verdict of an
attack detector. Either may be wrong.

An attacker changes a text so that the classifier gives the wrong label, by swapping words for
unusual ones, misspelling them or rephrasing.

For each row, decide: was this text changed to trick the classifier? Write yes or no in the column
"answer". Work alone, and leave the column "item" as it is.
"""


@dataclass(frozen=True)
class StudyScores:
    """The result of a study."""

    agreement: dict[str, Rate]
    """How often the majority agrees with the detector, for each group of texts."""
    ties: int
    kappa: float | None
    """Cohen's kappa, averaged over all pairs of sheets."""


def export_study(run: Run, output_directory: Path, size: int, seed: int) -> None:
    """Write sheet.csv, instructions.txt and key.json to `output_directory`.

    The sheet has `size` texts of `run` from each group, sampled and shuffled by `seed`.
    """
    require(
        "success_rate" in run.metrics and "real_attacks" in run.tables,
        "A study needs a run of a false-alarm attack, such as attack=redherring.",
    )
    require(
        not (output_directory / _KEY_FILE).exists(),
        f"{output_directory} already holds a study. Choose a new directory.",
    )
    require(
        has_classifier(run) and not has_labelled_positives(run),
        "A study asks whether a text attacks the classifier, so it needs a run with a classifier "
        "and without dataset.positive_labels.",
    )
    rng = random.Random(seed)
    samples = _sample_records(run, size, rng)
    rng.shuffle(samples)
    rows, items = [], {}
    for number, (group, record) in enumerate(samples, start=1):
        is_clean = group == "clean"
        prediction = record.before if is_clean else record.after
        text = record.edited.original if is_clean else record.edited.text
        full_text = text if record.context is None else f"{record.context}\n{text}"
        verdict = "Attack" if prediction.flagged else "No attack"
        rows.append([number, full_text, get_class_name(run, prediction.pred), verdict, ""])
        items[str(number)] = StudyItem(group=group, id=record.id, flagged=prediction.flagged)
    output_directory.mkdir(parents=True, exist_ok=True)
    write_csv(output_directory / "sheet.csv", _SHEET_COLUMNS, rows)
    write_text(output_directory / "instructions.txt", _INSTRUCTIONS)
    StudyKey(items=items).save(output_directory / _KEY_FILE)


def score_study(key_file: Path, sheets: Sequence[Path], encoding: str = "utf-8-sig") -> StudyScores:
    """Compare the majority answer of `sheets`, in `encoding`, with the verdicts in `key_file`."""
    require(key_file.is_file(), f"There is no file {key_file}.", DataError)
    items = StudyKey.load(key_file).items
    answers = [_read_answers(sheet, list(items), encoding) for sheet in sheets]
    agreements: dict[str, list[bool]] = {group: [] for group in get_args(StudyGroup.__value__)}
    for item, votes in zip(items.values(), zip(*answers, strict=True), strict=True):
        if 2 * sum(votes) != len(votes):
            agreements[item.group].append((2 * sum(votes) > len(votes)) == item.flagged)
    return StudyScores(
        {group: Rate.from_outcomes(outcomes) for group, outcomes in agreements.items()},
        len(items) - sum(map(len, agreements.values())),
        _compute_mean_kappa(answers),
    )


def _sample_records(run: Run, size: int, rng: random.Random) -> list[tuple[StudyGroup, Record]]:
    """Sample `size` records of each group. No original repeats, which would reveal its edits."""
    pools: dict[StudyGroup, list[Record]] = {
        "red_herring": [record for record in run.examples if record.is_success],
        "real_attack": [record for record in run.tables["real_attacks"] if record.is_success],
        "clean": [record for record in run.examples if record.is_scored],
    }
    samples: dict[str, tuple[StudyGroup, Record]] = {}
    for group, pool in pools.items():
        unused = {r.input_before: r for r in pool if r.input_before not in samples}
        require(
            len(unused) >= size,
            f"The run has only {len(unused)} unused {group} texts, and each group needs {size}. "
            "Lower --size, or raise the run's n.",
        )
        samples |= {text: (group, unused[text]) for text in rng.sample(list(unused), size)}
    return list(samples.values())


def _read_answers(sheet: Path, item_numbers: list[str], encoding: str) -> list[bool]:
    """Return the answer in `sheet` to each of `item_numbers`."""
    columns = ("item", "answer")
    table = read_table(
        sheet, columns.__contains__, encoding=encoding, encoding_setting="--encoding"
    )
    numbers, answers = (list(map(normalize_label, table.get_column(name))) for name in columns)
    for (line_number, _), number, answer in zip(table.rows, numbers, answers, strict=True):
        source = f"Line {line_number} of {sheet}"
        require(number in item_numbers, f"{source} has item {number!r}, not in the key.", DataError)
        require(answer in _ANSWERS, f"{source} has {answer!r}. Write yes or no.", DataError)
    counts = Counter(numbers)
    invalid_numbers = [number for number in item_numbers if counts[number] != 1]
    require(
        not invalid_numbers,
        f"{sheet} must answer each item once, but misses or repeats items "
        f"{', '.join(invalid_numbers[:10])}.",
        DataError,
    )
    answer_by_number = dict(zip(numbers, answers, strict=True))
    return [_ANSWERS[answer_by_number[number]] for number in item_numbers]


def _compute_mean_kappa(answers: list[list[bool]]) -> float | None:
    from sklearn.metrics import cohen_kappa_score

    # Kappa is undefined for two sheets that hold one and the same answer throughout.
    pairs = [(a, b) for a, b in combinations(answers, 2) if len({*a, *b}) > 1]
    return fmean(cohen_kappa_score(a, b) for a, b in pairs) if pairs else None
