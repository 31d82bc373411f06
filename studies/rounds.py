"""Measures whether further rounds of AdvWDR help, by attacking each round on the same texts."""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.common import compose_experiment, print_table
from redherring.core.objectives import FALSE_ALARM
from redherring.core.records import Tables
from redherring.metrics.paired import Difference, compute_differences
from redherring.metrics.statistics import split_intervals
from redherring.metrics.text import Traffic, compute_metrics
from redherring.tasks.text.fitting import fit_defended_detector
from redherring.tasks.text.real_attacks import score_real_attacks
from redherring.tasks.text.setup import prepare_run

SETTINGS = (
    *("detector=wdr", "n_fit=200", "attack.budget=30", "guard=null", "bertscore=null"),
    *("defense=adv_wdr", "defense.n_train=50", "defense.rounds=3"),
    *("precision=bf16", "fit_precision=bf16", "screening=false"),
)
METRICS = {"fpr_before": "FPR clean", "fpr_after": "FPR adaptive", "tpr": "Caught"}
ROUND_PAIRS = ((0, 1), (1, 2), (1, 3), (0, 3))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["rt", "sst2"])
    parser.add_argument("-n", type=int, default=70, help="evaluation texts in each data set")
    arguments = parser.parse_args()
    rounds = {dataset: _attack_rounds(dataset, arguments.n) for dataset in arguments.datasets}
    header = ["Data set", "Round", "Tested", "Real attacks", *METRICS.values()]
    print_table("Rates", header, _build_rate_rows(rounds))
    header = ["Data set", "Rounds", *METRICS.values()]
    print_table("Paired differences, in points", header, _build_difference_rows(rounds))


def _attack_rounds(dataset: str, text_count: int) -> list[Tables]:
    """Return the records of each round on `dataset`. Round 0 is the undefended detector."""
    setup = prepare_run(compose_experiment(f"dataset={dataset}", f"n={text_count}", *SETTINGS))
    attack, examples = setup.experiment.attack, setup.draw_evaluation(text_count)
    assert attack is not None
    rounds = []
    for number, fitted in enumerate(fit_defended_detector(setup).list_rounds()):
        results = setup.runner.run_on_supported_texts(attack, examples, fitted, f"Round {number}")
        real_attacks = score_real_attacks(setup, fitted)
        rounds.append({"examples": results.records, "real_attacks": real_attacks})
    return rounds


def _build_rate_rows(rounds: Mapping[str, Sequence[Tables]]) -> Iterator[list[object]]:
    for dataset, round_tables in rounds.items():
        for number, tables in enumerate(round_tables):
            metrics, intervals = split_intervals(compute_metrics(tables, Traffic()))
            tested_count = (metrics["n"] or 0) - (metrics["untested"] or 0)
            rates = (_format_rate(metrics[name], intervals[name]) for name in METRICS)
            yield [f"`{dataset}`", number, tested_count, metrics["real_attacks"], *rates]


def _build_difference_rows(rounds: Mapping[str, Sequence[Tables]]) -> Iterator[list[object]]:
    for dataset, tables in rounds.items():
        for first, second in ROUND_PAIRS:
            differences = compute_differences([(tables[first], tables[second])], FALSE_ALARM)
            cells = {d.metric: _format_difference(d) for d in differences}
            yield [f"`{dataset}`", f"{first} to {second}", *(cells[name] for name in METRICS)]


def _format_rate(value: float | None, interval: Sequence[float]) -> str:
    low, high = interval
    return f"{value:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def _format_difference(difference: Difference) -> str:
    points = (100 * value for value in (difference.value, *difference.interval))
    return "{:+.0f} ({:+.1f} to {:+.1f})".format(*points)


if __name__ == "__main__":
    main()
