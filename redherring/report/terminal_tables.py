"""Prints a table within the terminal's width, without cutting a cell."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from redherring.core.progress import escape_control_characters
from redherring.report.tables import split_cell

type Rows = Sequence[Sequence[str]]

_MIN_LABEL_WIDTH = 16  # characters
_COLUMN_GAP = 2  # characters


def print_table(console: Console, header: Sequence[str], rows: Rows) -> None:
    """Print `rows`, whose first cells are labels.

    Where they do not fit, intervals move to a second line, and then labels to a numbered list.
    """
    rows = [list(map(escape_control_characters, row)) for row in rows]
    console.print()
    if not _fits_console(console, header, rows):
        rows = [[label, *map(_split_cell, cells)] for label, *cells in rows]
    if not _fits_console(console, header, rows):
        for number, row in enumerate(rows, 1):
            console.print(Text(f" {number}: {row[0]}"))
        header = ["", *header[1:]]
        rows = [[str(number), *row[1:]] for number, row in enumerate(rows, 1)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column(header[0], overflow="fold")
    for heading, width in zip(header[1:], _measure_columns(header, rows), strict=True):
        table.add_column(heading, justify="right", width=width, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console.print(table)


def _fits_console(console: Console, header: Sequence[str], rows: Rows) -> bool:
    label_width = min(_MIN_LABEL_WIDTH, max((len(row[0]) for row in rows), default=0))
    width = label_width + sum(_measure_columns(header, rows)) + _COLUMN_GAP * len(header) - 1
    return width <= console.width


def _measure_columns(header: Sequence[str], rows: Rows) -> list[int]:
    """Return the width of each column after the first. A heading may wrap between words."""
    _, *columns = zip(header, *rows, strict=True)
    return [
        max(map(len, [*heading.split(), *"\n".join(cells).splitlines()]))
        for heading, *cells in columns
    ]


def _split_cell(cell: str) -> str:
    """Return "40% (31 to 50) better" as "40% better", with the interval on a second line."""
    parts = split_cell(cell)
    return "\n".join([" ".join(parts[:1] + parts[2:]), *parts[1:2]])
