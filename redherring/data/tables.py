"""Reads a file or records as named columns, and counts every row that is not data."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redherring.core import progress
from redherring.core.errors import DataError, require, require_choice
from redherring.data.file_readers import (
    RECORD_SUFFIXES,
    DataFile,
    LayoutError,
    RawTable,
    Records,
    Row,
    format_scalar,
)
from redherring.data.header import find_header, get_width, select_headerless_table


def normalize_name(name: object) -> str:
    """Return the same key for "Review Text", "review_text" and "reviewText"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", str(name)).casefold())


@dataclass(frozen=True)
class Table:
    source: str
    columns: list[str]
    rows: list[Row]
    details: Mapping[str, object] = field(default_factory=dict)
    """How the file was read, for `Corpus.details`."""
    first_missing_rows: Mapping[str, int] = field(default_factory=dict)
    """By column, the number of the first non-empty record that lacks its key."""

    def get_column(self, name: str, is_required: bool = False) -> list[str]:
        """Return the cells of column `name` as strings. If `is_required`, no record may lack it."""
        keys = list(map(normalize_name, self.columns))
        count = keys.count(normalize_name(name))
        require(count, f"{self.source} has no column {name!r}. {self.format_columns()}", DataError)
        require(count == 1, f"{self.source} has two columns named {name!r}. Rename one.", DataError)
        index = keys.index(normalize_name(name))
        if is_required and (number := self.first_missing_rows.get(self.columns[index])):
            raise DataError(
                f"{self.format_row(number)} has no key {name!r}. Correct or remove the row, or "
                "give it null to mark the text as blank."
            )
        return [self._format_cell(cells[index], number, name) for number, cells in self.rows]

    def format_columns(self) -> str:
        """Return a sentence that lists the column names."""
        return f"Its columns are: {', '.join(f'{name!r:.40}' for name in self.columns if name)}."

    def format_row(self, number: int) -> str:
        """Return the location of row `number`, for an error message."""
        return f"{'Line' if 'delimiter' in self.details else 'Row'} {number} of {self.source}"

    def _format_cell(self, value: Any, number: int, name: str) -> str:
        if isinstance(value, list):
            turns = [t for t in value if isinstance(t, dict) and t.get("role") == "user"]
            value = turns[-1].get("content", value) if turns else value
        if isinstance(value, list | dict):
            raise DataError(
                f"{self.format_row(number)} has a nested value in column {name!r}. Give a string, "
                'or chat messages whose last "user" turn has a string as its "content".'
            )
        try:
            return value.decode() if isinstance(value, bytes) else format_scalar(value)
        except UnicodeError as error:
            raise DataError(
                f"{self.format_row(number)} has bytes in column {name!r} that are not UTF-8."
            ) from error


def read_table(
    path: Path,
    is_known: Callable[[str], bool],
    *,
    encoding: str = "utf-8",
    encoding_setting: str | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    columns: Sequence[str] | None = None,
) -> Table:
    """Read `path`. `is_known` takes a key from `normalize_name`, and identifies the header.

    `columns` names the columns of a file without a header, or replaces `header_row`.
    """
    file = DataFile(path, encoding, encoding_setting)
    if file.suffix in RECORD_SUFFIXES:
        require(
            not (sheet or delimiter or header_row or columns),
            f"dataset.sheet, delimiter, header_row and columns do not apply to {path}.",
        )
        return build_record_table(file.read_records(), str(path))
    raw_tables = file.read_raw_tables(delimiter)
    if sheet is not None:
        require_choice("dataset.sheet", sheet, [raw.sheet for raw in raw_tables if raw.sheet])
        raw_tables = [raw for raw in raw_tables if raw.sheet == sheet]
    if columns:
        raw_table = select_headerless_table(path, raw_tables, len(columns), header_row)
    else:
        raw_table, header_row = find_header(
            path, raw_tables, lambda cell: is_known(normalize_name(cell)), header_row
        )
    table = _build_table(str(path), raw_table, header_row, columns)
    _report_multiline_rows(table, delimiter)
    return table


def build_record_table(records: Records, source: str) -> Table:
    """Build one row for each of `records`. Keys that differ only in case share a column."""
    spellings: dict[str, str] = {}

    def get_column_name(key: str, record: dict[str, Any]) -> str:
        name = spellings.setdefault(key.strip().casefold(), key)
        return key if name in record else name

    renamed = [(n, {get_column_name(key, r): r[key] for key in r}) for n, r in records]
    require(renamed, f"{source} is empty.", DataError)
    names = list(dict.fromkeys(name for _, record in renamed for name in record))
    rows = [(n, list(map(record.get, names))) for n, record in renamed]
    incomplete = [(n, record) for n, record in renamed if 0 < len(record) < len(names)]
    missing = {name: n for n, record in incomplete[::-1] for name in names if name not in record}
    return Table(source, names, rows, first_missing_rows=missing)


def _build_table(
    source: str, raw_table: RawTable, header_row: int | None, columns: Sequence[str] | None
) -> Table:
    all_rows = dict(raw_table.read_rows())
    header = [str(name) for name in columns or all_rows[header_row or 1]]
    body = [(n, cells) for n, cells in all_rows.items() if n > (header_row or 0)]
    rows = [(n, cells) for n, cells in body if _is_data_row(cells, header)]
    require(rows, f"{source} has no rows of data.", DataError)
    multiline_rows = [n for n, cells in rows if any("\n" in cell for cell in cells)]
    details = {
        "sheet": raw_table.sheet,
        "delimiter": raw_table.delimiter,
        "header_row": header_row or "none",
        "skipped_row_count": len(all_rows) - len(rows) - bool(header_row),
        "multiline_row_count": len(multiline_rows),
        "first_multiline_row": min(multiline_rows, default=None),
    }
    table = Table(
        source,
        [name.strip() for name in header],
        [(number, cells + [""] * (len(header) - len(cells))) for number, cells in rows],
        {name: value for name, value in details.items() if value is not None},
    )
    min_field_count = len(header) if columns and raw_table.delimiter else 0
    for number, cells in rows:
        if get_width(cells) > len(header) or len(cells) < min_field_count:
            raise LayoutError(
                f"{table.format_row(number)} has {len(cells)} fields, not {len(header)}. "
                "Put a text that holds the delimiter in quotes."
            )
    return table


def _report_multiline_rows(table: Table, requested_delimiter: str | None) -> None:
    """Two stray quotes merge the lines between them, and can look like one quoted text."""
    details = table.details
    if not (details["multiline_row_count"] and "delimiter" in details):
        return
    message = (
        f"{table.source} has {details['multiline_row_count']} row(s) with a line break inside "
        f"quotes. The first starts on line {details['first_multiline_row']}."
    )
    if len(table.columns) == 1 and details["delimiter"] == "tab" and not requested_delimiter:
        raise DataError(
            f"{message} Set dataset.delimiter=none if each line is one text, or "
            "dataset.delimiter=tab if the quotes enclose texts."
        )
    progress.log_note(f"{message} Each is read as one row, so check for stray quotes.")


def _is_data_row(cells: list[str], header: list[str]) -> bool:
    """Return False for an empty row, and for the repeated header of concatenated files."""
    return len(cells) == len(header) == 1 or (get_width(cells) > 0 and cells != header)
