"""Screened searches beside exact ones, on the same texts, in the default precision."""

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from benchmarks.common import SST2_DISTILBERT, compose_experiment, print_table
from redherring.attacks.pwws import PWWS
from redherring.attacks.redherring import RedHerring
from redherring.core.oracle import Oracle
from redherring.core.recipes import Attack, Evidence
from redherring.core.scheduler import run_batched
from redherring.core.types import Example
from redherring.deployment.fitted_detector import FittedDetector
from redherring.detectors.wdr import WDR
from redherring.models.capabilities import convert_precision
from redherring.tasks.text.fitting import fit_detector
from redherring.tasks.text.setup import Setup, prepare_run

_SETTINGS = (f"classifier.checkpoint={SST2_DISTILBERT}", "guard=null", "bertscore=null")
_WDR_WORD_COUNTS = range(100, 140)  # of whole reviews; the exact search costs their square
_WDR_FIT_COUNT = 36
_POOL_SIZE = 1000


def main(scale: int) -> None:
    header = ["Search", "Texts", "Successes", "Edits a success", "CPU seconds", "Ratio"]
    rows = (compare(scale) for compare in (compare_short_wdr, compare_pwws, compare_long_wdr))
    print_table("Exact, then screened", header, rows)


def compare_short_wdr(scale: int) -> list[str]:
    setup = _prepare_setup("sst2")
    examples = setup.draw_evaluation(60 * scale)
    return ["WDR, `sst2`", *_compare_searches("sst2", RedHerring(), examples, fit_detector(setup))]


def compare_pwws(scale: int) -> list[str]:
    examples = _prepare_setup("imdb").draw_evaluation(10 * scale)
    return ["PWWS, `imdb`", *_compare_searches("imdb", PWWS(), examples, None)]


def compare_long_wdr(scale: int) -> list[str]:
    setup = _prepare_setup("imdb")
    fit, evaluation = (
        [example for example in pool if len(example.text.split()) in _WDR_WORD_COUNTS]
        for pool in (setup.sampler.draw_fit(_POOL_SIZE), setup.draw_evaluation(_POOL_SIZE))
    )
    records = setup.runner.run_attack(PWWS(), fit[:_WDR_FIT_COUNT], None, "PWWS").records
    pairs = [(record.input_before, record.input_after) for record in records if record.is_success]
    evidence = Evidence(convert_precision(setup.classifier, "auto"), [], [], lambda: pairs, seed=0)
    fitted, attack = FittedDetector(WDR(), WDR().fit(evidence)), RedHerring(budget=20)
    return ["WDR, `imdb`", *_compare_searches("imdb", attack, evaluation[: 12 * scale], fitted)]


def _prepare_setup(dataset: str, screening: bool = True) -> Setup:
    experiment = compose_experiment(f"dataset={dataset}", *_SETTINGS)
    return prepare_run(replace(experiment, screening=screening, check_classifier=False))


def _compare_searches(
    dataset: str, attack: Attack, examples: Sequence[Example], fitted: FittedDetector | None
) -> list[str]:
    before = _prepare_setup(dataset).evaluator.predict_texts([e.input for e in examples], fitted)
    eligible = [
        e for e in examples if before[e.input].pred == e.label and not before[e.input].flagged
    ]
    exact, screened = (
        _measure_search(_prepare_setup(dataset, screening), attack, eligible, fitted)
        for screening in (False, True)
    )
    cells = zip((".0f", ".1f", ".0f"), exact, screened, strict=True)
    return [
        str(len(eligible)),
        *(f"{first:{spec}}, {second:{spec}}" for spec, first, second in cells),
        f"{exact[-1] / screened[-1]:.1f}x",
    ]


def _measure_search(
    setup: Setup, attack: Attack, examples: Sequence[Example], fitted: FittedDetector | None
) -> tuple[int, float, float]:
    """Return the success count, the mean edits of a success, and the CPU seconds of the search."""
    backends, budgets = setup.runner.create_backends(attack, fitted), attack.get_budgets()
    backends.classify(["a film"])  # loads the model
    jobs = ((e.id, attack.search(e, Oracle(e, backends, budgets))) for e in examples)
    start_seconds = time.process_time()
    edited = dict(run_batched(jobs, width=8))
    seconds = time.process_time() - start_seconds
    records = setup.evaluator.build_records(examples, edited, attack.objective, fitted)
    edit_counts = [len(record.edited.edits) for record in records if record.is_success]
    return len(edit_counts), fmean(edit_counts or [0]), seconds
