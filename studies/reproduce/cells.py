"""The cells of the reproduction, each one run, and the file that holds their metrics."""

import csv
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from redherring.report.export import write_results
from redherring.storage import cache
from studies.generated_sections import DOCS_DIRECTORY

type Row = Mapping[str, str]
"""`run` is the row's cell. A `note` says why the current code would give other metrics."""

RESULTS_PATH = DOCS_DIRECTORY / "results.csv"
PRESET = ("experiment=reproduce", "precision=bf16")
_BF16_FIT = "fit_precision=bf16"
_TRUNCATION = "dataset.max_words=100"


def list_cells() -> list[str]:
    """Return the `redherring` arguments of each cell, with short texts and small models first."""
    imdb_fgws, imdb_uapad, imdb_wdr = _list_attacks(
        "imdb", "distilbert", f"n=20 n_fit=100 {_BF16_FIT}"
    )
    return [
        *_list_attacks("sst2", "distilbert", "n=100"),
        *_list_attacks("sst2", "t5", "n=100"),
        *_list_attacks("rt", "distilbert", "n=100"),
        *_list_attacks("rt", "distilbert", "n=100 attack=detector_only"),
        "defend dataset=rt classifier=distilbert detector=wdr n=100 defense=adv_wdr",
        *_list_attacks("rt", "t5", "n=50"),
        *_list_attacks("rt", "albert", f"n=50 {_BF16_FIT}"),
        *_list_attacks("rt", "roberta", f"n=50 {_BF16_FIT}"),
        *_list_attacks("rt", "bert", f"n=50 {_BF16_FIT}"),
        *_list_attacks("ag_news", "distilbert", f"n=50 {_BF16_FIT}"),
        "defend dataset=ag_news classifier=distilbert detector=fgws n=50 "
        f"{_BF16_FIT} defense=confidence_check",
        imdb_fgws,
        f"{imdb_wdr} {_TRUNCATION} attack.budget=50",
        f"{imdb_uapad} {_TRUNCATION}",  # reuses the real attacks of the previous cell
        f"{imdb_uapad} screening=true",  # exact PWWS on whole reviews takes hours
    ]


def _list_attacks(dataset: str, classifier: str, overrides: str) -> list[str]:
    return [
        f"attack dataset={dataset} classifier={classifier} detector={detector} {overrides}"
        for detector in ("fgws", "uapad", "wdr")
    ]


def list_limits(row: Row) -> list[str]:
    """Return the overrides that truncate the texts of `row` or lower its budget."""
    return [part for part in row["run"].split() if part.startswith(("dataset.", "attack."))]


def read_results(path: Path = RESULTS_PATH) -> list[Row]:
    """Return the rows of the CSV file `path`, or none if it does not exist."""
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []


def add_result(row: Row, path: Path = RESULTS_PATH) -> None:
    """Write `row` to `path`, replacing any row of the same cell. Processes may call it at once."""
    with FileLock(cache.get_cache_root() / "reproduction.lock"):
        rows = {other["run"]: other for other in [*read_results(path), row]}
        write_results([rows[cell] for cell in list_cells() if cell in rows], path)
