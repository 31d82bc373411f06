"""Writes tables as CSV and LaTeX, escaped so that no cell is a formula or a command."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from redherring.report.tables import Table
from redherring.storage.files import write_text
from redherring.storage.run_result import GROUPS, Run

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "[": "{[}"}
)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to the CSV file `path`."""
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(
        [_escape_formula(str(cell)) for cell in row] for row in (header, *rows)
    )
    write_text(path, "\ufeff" + content.getvalue())  # Excel needs a BOM to detect UTF-8


def write_tables(tables: Iterable[Table], output_directory: Path) -> None:
    """Write a CSV and a LaTeX file for each of `tables` in `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for table in tables:
        write_csv(output_directory / f"{table.slug}.csv", table.header, table.rows)
        write_text(output_directory / f"{table.slug}.tex", format_latex(table))


def build_result_row(run: Run, label: str) -> dict[str, str]:
    """Return the options, seed and metrics of `run` by column name, with `label` under "run"."""
    return {
        **{group: run.get_option_name(group) for group in GROUPS},
        "seed": run.settings.get("seed", ""),
        **{
            name: _format_number(value)
            for name, value in ({"n": None} | run.metrics_with_intervals).items()
        },
        "run": label,
    }


def write_results(rows: Sequence[Mapping[str, str]], path: Path) -> None:
    """Write `rows` to the CSV file `path`, with the union of their columns."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, names, ([row.get(name, "") for name in names] for row in rows))


def _format_number(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}".rstrip("0").rstrip(".")


def format_latex(table: Table) -> str:
    """Return `table` as a LaTeX tabular, which requires the booktabs package."""
    header, *rows = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
    lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
