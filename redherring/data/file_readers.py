"""Reads the cells of a delimited text, Excel, JSON or Parquet file."""

import csv
import gzip
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from redherring.core.errors import DataError, require, require_choice
from redherring.core.limits import MAX_FILE_BYTES

type Row = tuple[int, list[Any]]
"""A line or row number, and its cells. Only JSON and Parquet have cells that are not strings."""
type Records = Iterable[tuple[int, dict[str, Any]]]

_DELIMITERS = {"none": "", "comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
_DELIMITERS_BY_SUFFIX = {
    ".csv": ("comma", "semicolon", "tab", "pipe"),  # spreadsheets follow the locale
    ".tsv": ("tab",),
    ".tab": ("tab",),
    ".psv": ("pipe",),
}
RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")


class LayoutError(DataError):
    """The delimiter or the header row is ambiguous, or does not fit the rows."""


@dataclass(frozen=True)
class RawTable:
    """The rows of one sheet, or of a text file under one delimiter."""

    read_rows: Callable[[], Iterator[Row]]
    sheet: str | None = None
    delimiter: str | None = None


@dataclass(frozen=True)
class DataFile:
    path: Path
    encoding: str
    encoding_setting: str | None
    """The setting that a decoding error names."""

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def read_records(self) -> Records:
        """Read a file whose suffix is in `RECORD_SUFFIXES`."""
        if self.suffix == ".parquet":
            return self._call_reader(_read_parquet)
        return _parse_json(self._read_text(), self.path)

    def read_raw_tables(self, delimiter: str | None) -> list[RawTable]:
        """Return each sheet, or the text under `delimiter` or each that the suffix allows."""
        is_supported = self.suffix not in (".xls", ".ods", ".numbers")
        require(is_supported, f"Save {self.path} as .xlsx or .csv first.", DataError)
        if self.suffix in (".xlsx", ".xlsm"):
            return self._call_reader(_read_sheets)
        if delimiter is not None and len(delimiter) != 1:
            require_choice("dataset.delimiter", delimiter, _DELIMITERS)
        names = [delimiter] if delimiter else _DELIMITERS_BY_SUFFIX.get(self.suffix, _DELIMITERS)
        parse = partial(_parse_delimited, self._read_text(), self.path)
        return [RawTable(partial(parse, _DELIMITERS.get(n, n)), delimiter=n) for n in names]

    def _call_reader[T](self, reader: Callable[[Path], T]) -> T:
        require(self.path.is_file(), f"There is no file {self.path}. Check the path.", DataError)
        check_size(self.path, self.path.stat().st_size)
        try:
            return reader(self.path)
        except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise DataError(f"Cannot read {self.path}: {error}") from error

    def _read_text(self) -> str:
        try:
            return self._call_reader(_read_bytes).decode(self.encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            advice = f", or set {self.encoding_setting} to its encoding, such as cp1252 or utf-16"
            raise DataError(
                f"{self.path} is not {self.encoding.removesuffix('-sig').upper()} ({error}). "
                f"Save it as UTF-8{advice if self.encoding_setting else ''}."
            ) from error


def _read_bytes(path: Path) -> bytes:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    check_size(path, len(content))
    return content


def _parse_delimited(text: str, path: Path, delimiter: str) -> Iterator[Row]:
    if not delimiter:
        return _split_lines(text, None)
    if delimiter == "\t" and _has_literal_quotes(text, path):
        return _split_lines(text, delimiter)
    return _parse_quoted(text, path, delimiter)


def _split_lines(text: str, delimiter: str | None) -> Iterator[Row]:
    lines = (line.removesuffix("\n") for line in io.StringIO(text, newline=None))
    return enumerate((line.split(delimiter or "\n") if line else [] for line in lines), start=1)


def _parse_quoted(text: str, path: Path, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    # In hand-typed files a space follows every delimiter. Elsewhere it belongs to the text.
    first_lines = [line for line in text[:4096].splitlines()[:-1] if delimiter in line]
    is_spaced = bool(first_lines) and all(f"{delimiter} " in line for line in first_lines)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    line_number = 1
    try:
        for cells in reader:
            yield line_number, [cell.replace("\r\n", "\n") for cell in cells]
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise LayoutError(
            f"Line {line_number} of {path} has a stray or unclosed quote ({error}). "
            "Put the whole text in quotes, and double each quote inside it."
        ) from error


def _has_literal_quotes(text: str, path: Path) -> bool:
    """Return whether CSV quoting fails on a TSV file, or merges lines that are complete rows."""
    if '"' not in text:
        return False
    try:
        row_starts = {number for number, _ in _parse_quoted(text, path, "\t")}
    except LayoutError:
        return True
    field_counts = {number: len(cells) for number, cells in _split_lines(text, "\t") if cells}
    merged_lines = {n - offset for n in field_counts.keys() - row_starts for offset in (0, 1)}
    merged_counts = {field_counts[number] for number in merged_lines & field_counts.keys()}
    return merged_counts == {max(2, *field_counts.values())}


def _parse_json(text: str, path: Path) -> Records:
    is_array = text.lstrip().startswith("[")
    lines = [text] if is_array else io.StringIO(text, newline=None)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            parsed = json.loads(line)
        except ValueError as error:
            raise DataError(f"Line {number} of {path} is not JSON: {error}") from error
        for row_number, record in enumerate(parsed if is_array else [parsed], start=number):
            if not isinstance(record, dict):
                raise DataError(f"Row {row_number} of {path} must be a JSON object.")
            yield row_number, record


def _read_parquet(path: Path) -> Records:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_size(path, sum(group.total_byte_size for group in groups))
    return enumerate(file.read().to_pylist(), start=1)


def _read_sheets(path: Path) -> list[RawTable]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
    content = path.read_bytes()
    value_book, formula_book = (
        load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False)
    )

    def read_rows(name: str) -> Iterator[Row]:
        for book in (value_book, formula_book):
            book[name].reset_dimensions()  # some writers store wrong dimensions
        rows = zip(value_book[name].values, formula_book[name].values, strict=True)
        for number, (values, formulas) in enumerate(rows, start=1):
            # A text that starts with "=" is stored as a formula, with no value or an error.
            cells = (
                formula if value in (None, "#NAME?") else value
                for value, formula in zip(values, formulas, strict=True)
            )
            yield number, [unescape(format_scalar(cell)) for cell in cells]

    names = (sheet.title for sheet in value_book.worksheets if sheet.sheet_state == "visible")
    return [RawTable(partial(read_rows, name), sheet=name) for name in names]


def format_scalar(value: Any) -> str:
    """Return `value` as a string, which is empty for None and NaN."""
    is_missing = value is None or value != value  # true only for NaN
    return "" if is_missing else str(value)


def check_size(path: Path | str, byte_count: int) -> None:
    """Raise unless `byte_count`, the size of `path`, is within `MAX_FILE_BYTES`."""
    require(
        byte_count <= MAX_FILE_BYTES,
        f"{path} holds more than {MAX_FILE_BYTES / 2**30:g} GiB, which is the limit. "
        "An audit needs only a sample of it.",
        DataError,
    )
