"""Selects the delimiter, sheet and header row of a table, or raises if they are ambiguous."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from more_itertools import split_at

from redherring.core.errors import DataError, require
from redherring.data.file_readers import LayoutError, RawTable, Row

_MAX_SCANNED_ROW_COUNT = 30


class _Candidate(NamedTuple):
    raw_table: RawTable
    number: int
    cells: list[str]
    width: int
    known_name_count: int
    body_width: int
    """The median width of the rows below it."""


def get_width(cells: Sequence[str]) -> int:
    """Count `cells` up to the last that is not blank, as spreadsheets pad rows with blank ones."""
    return max((index for index, cell in enumerate(cells, start=1) if cell.strip()), default=0)


def find_header(
    path: Path, raw_tables: list[RawTable], is_known: Callable[[str], bool], header_row: int | None
) -> tuple[RawTable, int]:
    """Return the raw table and the number of the first row with the most `is_known` cells."""
    rows = (row for raw_table in raw_tables for row in _scan_rows(raw_table, header_row, is_known))
    candidates = [row for row in rows if header_row in (None, row.number)]
    location = f" at dataset.header_row={header_row}" if header_row else ""
    require(candidates, f"{path} is empty{location}, or starts with an unclosed quote.", DataError)
    header = max(candidates, key=lambda c: (c.known_name_count, c.width * (c.body_width > 1)))
    tied = [c for c in candidates if c.known_name_count == header.known_name_count]
    if not header.known_name_count:  # the caller's error lists the cells of this row
        header = min(candidates, key=lambda c: (min(c.width, c.body_width) < 2, c.number))
    elif len(sheets := sorted({str(c.raw_table.sheet) for c in tied})) > 1:
        raise DataError(f"{path} has several sheets that fit: {sheets}. Set dataset.sheet.")
    elif header_row is None and _is_ambiguous(header, candidates):
        raise LayoutError(f"Cannot tell whether row {header.number} of {path} is the header.")
    return header.raw_table, header.number


def select_headerless_table(
    path: Path, raw_tables: list[RawTable], column_count: int, first_row: int | None
) -> RawTable:
    """Return the one of `raw_tables` in which the most rows fill `column_count` fields."""
    if column_count == 1 and raw_tables[0].delimiter:
        return raw_tables[0]
    widths = ([row.width for row in _scan_rows(raw, first_row)] for raw in raw_tables)
    scores = [(sum(w >= column_count for w in each), each.count(column_count)) for each in widths]
    if any(max(scores)) and scores.count(max(scores)) > 1:
        raise LayoutError(f"Several delimiters or sheets of {path} fit dataset.columns.")
    return raw_tables[scores.index(max(scores))]


def _is_ambiguous(header: _Candidate, candidates: list[_Candidate]) -> bool:
    """A title or a data row can also hold one known name, such as "Reviews" or "comment"."""
    rows = (c for c in candidates if c.raw_table is header.raw_table)
    above, below = split_at(rows, lambda row: row is header)
    if header.width == 1:
        is_next_known = any(row.known_name_count for row in below[:1])
        return header.body_width > 1 or is_next_known or _may_skip_texts(header, above, below)
    if header.known_name_count > 1 or not above or above[-1].number < header.number - 1:
        return False
    return above[-1].width >= header.width or any(row.known_name_count for row in above[:-1])


def _may_skip_texts(header: _Candidate, above: list[_Candidate], below: list[_Candidate]) -> bool:
    """In one column, a title looks like a text, and a text such as "Review" like a header."""
    above = [row for row in above if not row.cells[0].startswith("sep=")]  # Excel's directive
    if len(above) != 1 or not below:
        return bool(above)
    is_title_detached = header.number - above[0].number > below[0].number - header.number
    return not is_title_detached and header.cells[0].strip().casefold() != "text"


def _scan_rows(
    raw_table: RawTable, first_row: int | None, is_known: Callable[[str], bool] = bool
) -> list[_Candidate]:
    """Describe the first non-blank rows of `raw_table`, from `first_row` on."""
    rows: list[Row] = []
    with suppress(LayoutError):  # under another delimiter, valid quotes are syntax errors
        for number, cells in raw_table.read_rows():
            if number >= (first_row or 1) and get_width(cells):
                rows.append((number, cells))
            if len(rows) == _MAX_SCANNED_ROW_COUNT:
                break
    widths = [get_width(cells) for _, cells in rows]
    body_widths = (median_low(widths[index + 1 :] or [0]) for index in range(len(rows)))
    return [
        _Candidate(raw_table, number, cells, width, sum(map(is_known, cells)), body_width)
        for (number, cells), width, body_width in zip(rows, widths, body_widths, strict=True)
    ]
