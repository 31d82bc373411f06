"""Builds the report's tables from runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from more_itertools import unique_everseen

from redherring.report.labels import label_runs
from redherring.report.table_layouts import LAYOUTS, TableLayout
from redherring.storage.run_result import Run

_PAPER_HEADING = "Paper"


@dataclass(frozen=True)
class Table:
    slug: str
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    @property
    def quotes_paper(self) -> bool:
        return _PAPER_HEADING in self.header


def build_tables(runs: Sequence[Run]) -> list[Table]:
    """Return the tables that include at least one of `runs`."""
    tables = (_build_table(layout, list(filter(layout.includes_run, runs))) for layout in LAYOUTS)
    return [table for table in tables if table.rows]


def split_cell(cell: str) -> list[str]:
    """Return the parts of `cell` that may go on separate lines: a value, its interval, a word."""
    return [part.strip() for part in re.split(r"(\(.*\),?)", cell) if part.strip()]


def _build_table(layout: TableLayout, runs: Sequence[Run]) -> Table:
    columns = (
        (heading, format_cell)
        for heading, format_cell in layout.columns
        if heading != _PAPER_HEADING or any(map(format_cell, runs))
    )
    headings, formatters = zip(*columns, strict=True)
    rows = (
        [label, *(format_cell(run) for format_cell in formatters)]
        for label, run in zip(label_runs(runs), runs, strict=True)
    )
    distinct_rows = list(unique_everseen(rows, key=tuple))
    return Table(layout.slug, layout.title, layout.note, ["Run", *headings], distinct_rows)
