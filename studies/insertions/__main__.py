"""Measures the meaning guard against the test part of the model-labelled insertions."""

from argparse import ArgumentParser
from collections.abc import Sequence

from more_itertools import map_reduce
from sklearn.metrics import cohen_kappa_score

from benchmarks.common import print_table
from redherring.constraints.meaning_guard import MeaningGuard
from studies.insertions.references import Insertion, read_insertions


def main() -> None:
    ArgumentParser("python -m studies.insertions", description=__doc__).parse_args()
    test = [insertion for insertion in read_insertions() if insertion.part == "test"]
    first, second = zip(*(insertion.labels for insertion in test), strict=True)
    agreed = [insertion for insertion in test if len(set(insertion.labels)) == 1]
    print(
        f"The labellings agree on {len(agreed)} of {len(test)} insertions "
        f"(Cohen's kappa {cohen_kappa_score(first, second):.2f})."
    )
    texts = [insertion.load_edited() for insertion in test]

    def judge_insertions(threshold: float) -> list[tuple[Insertion, bool]]:
        return list(zip(test, MeaningGuard(threshold=threshold).check_edits(texts), strict=True))

    results = judge_insertions(MeaningGuard.threshold)
    groups = {
        "All": results,
        **map_reduce(results, lambda result: result[0].dataset),
        **map_reduce(results, lambda result: result[0].generator),
        **{f"Threshold {t}": judge_insertions(t) for t in (0.4, 0.5, 0.6, 0.8)},
    }
    header = ["Insertions", "Count", "Acceptable", "Passed", "Precision", "Recall"]
    print_table(
        "The meaning guard", header, ([name, *_summarize_results(groups[name])] for name in groups)
    )


def _summarize_results(results: Sequence[tuple[Insertion, bool]]) -> list[object]:
    """An insertion is acceptable only if both labellings say so."""
    acceptable_count = sum(all(insertion.labels) for insertion, _ in results)
    passed = [all(insertion.labels) for insertion, verdict in results if verdict]
    rates = (f"{sum(passed) / n:.0%}" if n else "" for n in (len(passed), acceptable_count))
    return [len(results), acceptable_count, len(passed), *rates]


if __name__ == "__main__":
    main()
