"""Reverts our departures from the paper one by one, to show why FGWS is more robust here."""

import re
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from benchmarks.common import compose_experiment, print_table
from redherring.cli.logging_config import silence_libraries
from redherring.core.scores import probabilities, select_class_values
from redherring.core.types import Classifier, Detector, State, Verdict, verdicts
from redherring.detectors.fgws import FGWS
from redherring.tasks.text import commands
from studies.reproduce.cells import PRESET

_DEFAULT_OVERRIDES = ["dataset=sst2", "classifier=t5", "n=100"]
_SEARCH_ONLY = ("n_score=0", "guard=null", "bertscore=null")


@dataclass(frozen=True, kw_only=True)
class CleaningFGWS(FGWS):
    """Scores as the paper's code does: it also strips punctuation, and flags a rise like a drop."""

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        detect_swaps = super().load(state, classifier, seed)

        def detect(texts: Sequence[str]) -> list[Verdict]:
            cleaned = [" ".join(re.findall(r"[a-z\d]+|\.+", text.lower())) for text in texts]
            raw_probabilities, cleaned_probabilities = (
                probabilities(classifier(batch)) for batch in (texts, cleaned)
            )
            predicted = raw_probabilities.argmax(axis=1)
            # With two classes, one's drop is the other's rise.
            signs = np.where(cleaned_probabilities.argmax(axis=1) == predicted, 1, -1)
            swap_drops = signs * [verdict.score for verdict in detect_swaps(cleaned)]
            differences = raw_probabilities - cleaned_probabilities
            drops = select_class_values(differences, predicted) + swap_drops
            return verdicts(np.abs(drops) > state["gamma"], drops)

        return detect


def main() -> None:
    parser = ArgumentParser("python -m studies.fgws_gap", description=__doc__)
    parser.add_argument(
        "overrides", nargs="*", default=_DEFAULT_OVERRIDES, help="for a data set of two classes"
    )
    overrides = parser.parse_args().overrides
    silence_libraries()
    header = ["Setting", "Before", "After"]
    print_table("Harmless texts that FGWS passes", header, _run_variants(overrides))


def _run_variants(overrides: Sequence[str]) -> Iterator[list[str]]:
    baseline = compose_experiment(*overrides, *PRESET, "detector=fgws", *_SEARCH_ONLY)
    unlimited = replace(baseline, attack=replace(baseline.attack, budget=None))
    cleaning = replace(unlimited, detector=CleaningFGWS(**asdict(baseline.detector)))
    variants = {"Default": baseline, "No budget": unlimited, "Also the paper's score": cleaning}
    for label, experiment in variants.items():
        metrics = commands.run_attack(experiment).metrics
        rates = (metrics[name] for name in ("fpr_before", "fpr_after"))
        yield [label, *("" if rate is None else f"{1 - rate:.0%}" for rate in rates)]


if __name__ == "__main__":
    main()
