"""RedHerring beside a plain loop that scores one text at a time, on the same texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from benchmarks import plain
from benchmarks.common import compose_experiment, measure_time, print_table, use_prerequisite_cache
from redherring.core.types import Example
from redherring.models import batching, hub
from redherring.tasks.text.fitting import (
    fit_detector,
)
from redherring.tasks.text.setup import Setup, prepare_run

_BUDGET = 15
_PADDED_BUDGET = 2  # a padded row takes a fifth of a second on a CPU


def main(scale: int) -> None:
    header = ["Detector", "Loop", "Texts", "Same edits", "Loop, s", "Ours, s", "Ratio", "In models"]
    print_table("RedHerring on sst2", header, _compare_detectors(scale))


def _compare_detectors(scale: int) -> Iterator[list[object]]:
    for detector, texts in (("wdr", 4), ("fgws", 16), ("uapad", 16)):
        settings = compose_experiment(
            "dataset=sst2",
            f"detector={detector}",
            "guard=null",
            "bertscore=null",
            "experiment=exact",
        )
        for is_padded, n, budget in (
            (False, texts * scale, _BUDGET),
            (True, scale, _PADDED_BUDGET),
        ):
            setup = prepare_run(replace(settings, attack=replace(settings.attack, budget=budget)))
            examples = setup.draw_evaluation(n)
            loop_seconds, expected = _time_loop(setup, examples, is_padded)
            seconds, in_models, actual = _time_ours(setup, examples)
            yield [
                detector,
                "padded to 512" if is_padded else "unpadded",
                n,
                sum(a == b for a, b in zip(expected, actual, strict=True)),
                f"{loop_seconds:.1f}",
                f"{seconds:.1f}",
                f"{loop_seconds / seconds:.1f}x",
                f"{in_models / seconds:.0%}",
            ]


def _time_loop(
    setup: Setup, examples: Sequence[Example], is_padded: bool
) -> tuple[float, list[str]]:
    attack = setup.experiment.attack
    classifier = plain.OneAtATime(setup.classifier, is_padded)
    detect = fit_detector(setup).load(classifier, 0)
    infill = plain.load_infill(
        hub.locate_model(attack.mask_model, "attack.mask_model"), classifier.device
    )
    detect(["an unheardof word loads what is needed"])
    models = classifier, detect, infill, attack.candidates, attack.budget
    return measure_time(
        lambda: [plain.search_red_herring(e.text, e.label, *models) for e in examples]
    )


def _time_ours(setup: Setup, examples: Sequence[Example]) -> tuple[float, float, list[str]]:
    """The time includes reading each text before and after, which the loop does not do."""
    model_seconds, run_in_batches, fitted = [], batching.run_in_batches, fit_detector(setup)

    def run_timed(*arguments: Any) -> Any:
        seconds, outputs = measure_time(run_in_batches, *arguments)
        model_seconds.append(seconds)
        return outputs

    def attack_examples(examples: Sequence[Example]) -> list[str]:
        results = setup.runner.run_attack(setup.experiment.attack, examples, fitted, "RedHerring")
        return [record.edited.text for record in results.records]

    with use_prerequisite_cache():
        attack_examples(
            [Example(0, "an unheardof word loads what is needed", label) for label in (0, 1)]
        )
        with patch.object(batching, "run_in_batches", run_timed):
            seconds, texts = measure_time(attack_examples, examples)
    return seconds, sum(model_seconds), texts
