"""Runs the reproduction's cells, and rewrites docs/results.csv and its page as each one ends."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from redherring.core.progress import log_note
from redherring.report.export import build_result_row
from redherring.storage.files import write_text
from redherring.storage.run_result import Run
from studies.generated_sections import DOCS_DIRECTORY
from studies.reproduce import page
from studies.reproduce.cells import PRESET, add_result, list_cells, read_results


def main() -> None:
    parser = ArgumentParser("python -m studies.reproduce", description=__doc__)
    parser.add_argument(
        "only", nargs="*", help="overrides that a cell must have, such as dataset=rt"
    )
    parser.add_argument("--missing", action="store_true", help="skip cells that have a row")
    arguments = parser.parse_args()
    selected = [cell for cell in list_cells() if set(arguments.only) <= set(cell.split())]
    if not selected:
        parser.error("No cell has all of those. The cells are:\n" + "\n".join(list_cells()))
    for cell in selected:
        if not (arguments.missing and any(row["run"] == cell for row in read_results())):
            add_result(build_result_row(_run_cell(cell), cell))
            _update_page()
    _update_page()  # results.csv or the page may have been edited


def _run_cell(cell: str) -> Run:
    log_note(f"\nCell: {cell}")
    run_directory = Path("outputs", "reproduce", cell.replace(" ", "-").replace("=", "_"))
    command = [sys.executable, "-m", "redherring", *cell.split(), *PRESET]
    if exit_status := subprocess.call([*command, f"hydra.run.dir={run_directory}"]):
        sys.exit(exit_status)
    return Run.load(run_directory)


def _update_page() -> None:
    rows, path = read_results(), DOCS_DIRECTORY / "reproduction.md"
    write_text(path, page.fill_sections(path.read_text("utf-8"), rows))
    page.save_chart(rows, DOCS_DIRECTORY / "reproduction.png")


if __name__ == "__main__":
    main()
