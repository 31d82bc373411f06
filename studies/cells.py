"""The pairs of data set and detector on which the guided attack is evaluated."""

from argparse import ArgumentParser
from itertools import product, starmap
from typing import NamedTuple

from benchmarks.common import compose_experiment
from redherring.core.types import Example
from redherring.deployment.fitted_detector import FittedDetector
from redherring.tasks.text.fitting import fit_detector
from redherring.tasks.text.setup import Setup, prepare_run

TEXT_COUNT = 100


class Cell(NamedTuple):
    dataset: str
    detector: str

    @property
    def label(self) -> str:
        return f"{self.dataset}, {self.detector}"


class FittedCell(NamedTuple):
    setup: Setup
    undefended: FittedDetector
    examples: list[Example]
    eligible: list[Example]
    """The examples that are classified correctly and not flagged."""


def parse_cells(description: str | None) -> list[Cell]:
    """Return the cells that the command line selects. `description` is the text of --help."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--datasets", nargs="+", default=["rt", "sst2"])
    parser.add_argument("--detectors", nargs="+", default=["wdr", "fgws", "uapad"])
    arguments = parser.parse_args()
    return list(starmap(Cell, product(arguments.datasets, arguments.detectors)))


def prepare_cell(cell: Cell, attack_name: str) -> Setup:
    """Load the models of `cell` for a guarded `attack_name`, with no cached logits."""
    choices = f"dataset={cell.dataset}", f"detector={cell.detector}", f"attack={attack_name}"
    settings = "attack.guard=true", f"n={TEXT_COUNT}", "precision=bf16", "bertscore=null"
    return prepare_run(compose_experiment(*choices, *settings, "screening=false"))


def fit_cell(cell: Cell) -> FittedCell:
    """Prepare `cell` for attack=guided, fit its detector, and draw its evaluation texts."""
    setup = prepare_cell(cell, "guided")
    undefended, examples = fit_detector(setup), setup.draw_evaluation(TEXT_COUNT)
    before = setup.evaluator.predict_texts([example.input for example in examples], undefended)
    eligible = [
        e for e in examples if before[e.input].pred == e.label and not before[e.input].flagged
    ]
    return FittedCell(setup, undefended, examples, eligible)
