"""Rewrites the tables and the chart of docs/benchmark.md from the runs of experiment=benchmark."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.common import format_markdown_table
from redherring import load_overview
from redherring.report.benchmark import build_benchmark_table
from redherring.report.formatting import format_rate
from redherring.report.overview import save_overview_chart
from redherring.report.seed_groups import SeedGroup, group_by_settings
from redherring.storage.files import write_text
from studies.generated_sections import DOCS_DIRECTORY, replace_sections

_TRIAGE_HEADER = ["Detector", "Second opinion", "Confidence Check"]


def main() -> None:
    parser = ArgumentParser("python -m studies.benchmark", description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+", help="the sweep's directories")
    runs = load_overview(*parser.parse_args().directories).runs
    groups, path = group_by_settings(runs), DOCS_DIRECTORY / "benchmark.md"
    table = build_benchmark_table(groups)
    sections = {
        "rates": format_markdown_table(table.header, table.rows),
        "triage": format_markdown_table(_TRIAGE_HEADER, map(_build_triage_row, groups)),
    }
    write_text(path, replace_sections(path.read_text("utf-8"), sections))
    save_overview_chart(runs, path.with_suffix(".png"))


def _build_triage_row(group: SeedGroup) -> list[str]:
    metrics = ("triage_error", "triage_error_best_c")
    return [group.label, *(format_rate(group.first_run, metric) for metric in metrics)]


if __name__ == "__main__":
    main()
