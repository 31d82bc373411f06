"""The overview of a sweep, as Markdown, a chart or a notebook's HTML, without the data's texts."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from redherring.core.errors import require
from redherring.core.progress import escape_control_characters
from redherring.report.comparison import summarize_runs
from redherring.report.html import render_overview
from redherring.report.overview_charts import render_overview_charts
from redherring.report.overview_tables import build_overview_tables
from redherring.report.tables import Table
from redherring.storage.files import write_bytes
from redherring.storage.run_directories import find_runs
from redherring.storage.run_result import Run

# An underscore inside a word is no markup, and a list marker is markup only at the start.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )")


@dataclass(frozen=True, repr=False)
class Overview:
    """The verdict, chart and tables that compare `runs`. A notebook shows it as HTML."""

    runs: Sequence[Run]

    def __repr__(self) -> str:
        return format_overview(self.runs)

    def _repr_html_(self) -> str:
        return render_overview(self.runs)


def load_overview(*directories: str | os.PathLike[str]) -> Overview:
    """Return the overview of every run in or below `directories`."""
    require(directories, "Give at least one run or sweep directory.")
    return Overview([Run.load(path) for path in find_runs(map(Path, directories))])


def format_overview(runs: Sequence[Run]) -> str:
    """Return the verdict on `runs`, their means over seeds and their differences, as Markdown."""
    summary = summarize_runs(runs)
    tables = map(_format_table, build_overview_tables(runs))
    warnings = map(_escape_markdown, summary.warnings)
    paragraphs = map(_escape_markdown, summary.paragraphs)
    lead = f"**{_escape_markdown(summary.lead)}**"
    return "\n\n".join([lead, *warnings, *tables, *paragraphs]) + "\n"


def save_overview_chart(runs: Sequence[Run], path: Path) -> None:
    """Write the chart that compares `runs` to the PNG file `path`."""
    write_bytes(path, next(render_overview_charts(runs)).image)


def _format_table(table: Table) -> str:
    header, *rows = ([*map(_escape_markdown, row)] for row in (table.header, *table.rows))
    alignments = [":--", *["--:"] * (len(header) - 1)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *rows))
    return f"**{_escape_markdown(table.title)}**\n\n{lines}\n\n{table.note}"


def _escape_markdown(text: str) -> str:
    """Return `text` on one line, with character references, which every dialect shows as text."""
    one_line = escape_control_characters(text).replace("\n", " ")
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", one_line)
