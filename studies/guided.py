"""Compares attack=guided with the paper's attack, both searching under the meaning guard."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import print_table
from redherring.cli.logging_config import silence_libraries
from redherring.core.edits import split_words
from redherring.core.objectives import FALSE_ALARM
from redherring.core.records import Record
from redherring.tasks.text.attack_runner import AttackResults
from studies.bootstrap import TextIds, Weights, compute_weighted_mean, count_texts, format_estimate
from studies.cells import Cell, FittedCell, fit_cell, parse_cells, prepare_cell

ATTACK_NAMES = ("redherring", "guided")

type Results = dict[Cell, dict[str, AttackResults]]
"""By cell and attack name."""
type Statistic = Callable[[AttackResults, Counter[int]], float]


def main() -> None:
    cells = parse_cells(__doc__)
    silence_libraries()
    results: Results = {}
    ids = {}
    for cell in cells:
        fitted_cell = fit_cell(cell)
        ids[cell.dataset] = [example.id for example in fitted_cell.examples]
        results[cell] = {name: _run_attack(cell, fitted_cell, name) for name in ATTACK_NAMES}
    print_table(
        "The paper's attack / guided",
        ["Cell", "Eligible", "Success", "Gain", "Words", "Seconds a success", "Untested"],
        (_build_cell_row(cell, results[cell], ids) for cell in cells),
    )
    print_table(
        "Guided over the paper's attack, averaged over cells",
        ["Figure", "Ratio"],
        _build_ratio_rows(results, ids),
    )


def _run_attack(cell: Cell, fitted_cell: FittedCell, name: str) -> AttackResults:
    setup = prepare_cell(cell, name)  # so that neither attack reuses the other's logits
    attack = setup.experiment.attack
    assert attack is not None
    result = setup.runner.run_attack(attack, fitted_cell.eligible, fitted_cell.undefended, name)
    return replace(
        result, records=setup.evaluator.add_similarity_scores(result.records, FALSE_ALARM)
    )


def _is_success(record: Record) -> bool:
    return record.is_success and bool(record.meaning_kept)


def _select_successes(result: AttackResults) -> list[Record]:
    return [record for record in result.records if _is_success(record)]


def _compute_failure_rate(result: AttackResults, weights: Counter[int]) -> float:
    return compute_weighted_mean({r.id: not _is_success(r) for r in result.records}, weights)


def _compute_words_per_success(result: AttackResults, weights: Counter[int]) -> float:
    word_counts = {
        record.id: sum(len(split_words(edit.new)) for edit in record.edited.edits)
        for record in _select_successes(result)
    }
    return compute_weighted_mean(word_counts, weights)


def _compute_seconds_per_success(result: AttackResults, weights: Counter[int]) -> float:
    """Texts share batches, so only the number of successes is resampled."""
    success_count = len(result.records) * (1 - _compute_failure_rate(result, weights))
    return result.seconds / success_count if success_count else np.nan


def _build_cell_row(cell: Cell, by_name: dict[str, AttackResults], ids: TextIds) -> list[object]:
    pair, unit_weights = [by_name[name] for name in ATTACK_NAMES], count_texts(ids)[cell.dataset]

    def compute_gain(weights: Weights) -> float:
        paper, guided = (_compute_failure_rate(result, weights[cell.dataset]) for result in pair)
        return paper - guided

    return [
        cell.label,
        len(pair[0].records),
        " / ".join(f"{1 - _compute_failure_rate(result, unit_weights):.0%}" for result in pair),
        format_estimate(compute_gain, ids),
        " / ".join(f"{_compute_words_per_success(result, unit_weights):.1f}" for result in pair),
        " / ".join(f"{_compute_seconds_per_success(result, unit_weights):.1f}" for result in pair),
        " / ".join(str(sum(not r.has_tested_edit for r in result.records)) for result in pair),
    ]


def _build_ratio_rows(results: Results, ids: TextIds) -> Iterator[list[str]]:
    statistics = {
        "Failures": _compute_failure_rate,
        "Words a success": _compute_words_per_success,
        "Time a success": _compute_seconds_per_success,
    }
    for label, statistic in statistics.items():
        yield [label, format_estimate(partial(_compute_ratio, results, statistic), ids)]


def _compute_ratio(results: Results, statistic: Statistic, weights: Weights) -> float:
    paper, guided = (
        np.nanmean([statistic(results[cell][name], weights[cell.dataset]) for cell in results])
        for name in ATTACK_NAMES
    )
    return float(guided / paper)


if __name__ == "__main__":
    main()
