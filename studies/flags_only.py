"""Compares attack=guided against a detector's scores and against its flags alone."""

from benchmarks.common import print_table
from redherring.attacks.guided import Guided
from redherring.cli.logging_config import silence_libraries
from redherring.deployment.fitted_detector import FittedDetector
from redherring.detectors.custom import CustomDetector
from studies.cells import Cell, fit_cell, parse_cells


def main() -> None:
    cells = parse_cells(__doc__)
    silence_libraries()
    header = ["Cell", "Eligible", "Successes with scores", "With flags alone"]
    print_table("Guided", header, map(_build_cell_row, cells))


def _build_cell_row(cell: Cell) -> list[object]:
    setup, undefended, _, eligible = fit_cell(cell)
    detect = undefended.load(setup.classifier, setup.experiment.get_seed("fit"))
    flags_only = CustomDetector(function=lambda texts: [v.flagged for v in detect(texts)])
    results = (
        setup.runner.run_attack(Guided(), eligible, fitted, cell.label)
        for fitted in (undefended, FittedDetector(flags_only, {}))
    )
    return [cell.label, len(eligible), *(sum(r.is_success for r in x.records) for x in results)]


if __name__ == "__main__":
    main()
