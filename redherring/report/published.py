"""The paper's figures as printed, even where its tables contradict each other."""

import csv
from functools import cache
from pathlib import Path

KEY_GROUPS = ("dataset", "classifier", "detector")


def get_published_figure(name: str, dataset: str, classifier: str, detector: str) -> str:
    """Return the paper's figure `name` for `dataset`, `classifier` and `detector`, or ""."""
    return _read_published_rows().get((dataset, classifier, detector), {}).get(name, "")


@cache
def _read_published_rows() -> dict[tuple[str, ...], dict[str, str]]:
    lines = Path(__file__).with_name("published.csv").read_text("utf-8").splitlines()
    return {tuple(row[group] for group in KEY_GROUPS): row for row in csv.DictReader(lines)}
