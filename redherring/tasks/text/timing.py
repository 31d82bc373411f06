"""Measures what a detector costs for each clean text, in fp32 and with empty caches."""

import time
from collections.abc import Sequence
from dataclasses import replace

from redherring.core.records import Record
from redherring.deployment.fitted_detector import FittedDetector
from redherring.metrics.text import is_catch
from redherring.models.capabilities import get_checkpoint
from redherring.tasks.text.setup import Setup

_WARM_UP_TEXT = "This text loads the models ."


def measure_milliseconds(
    setup: Setup, fitted: FittedDetector, real_attacks: Sequence[Record]
) -> float | None:
    """Return the time of `fitted` per text, on one batch of `n_timing` evaluation texts.

    A catch among `real_attacks` first loads any model that only flagged texts need. The user's own
    code or service gets None, since its caches cannot be emptied.
    """
    checkpoint = get_checkpoint(setup.classifier)
    if fitted.recipe.is_external or (setup.experiment.has_classifier and not checkpoint):
        return None
    # The first pass also compiles a kernel for each batch shape.
    return min(_time_batch(setup, fitted, real_attacks) for _ in range(2))


def _time_batch(setup: Setup, fitted: FittedDetector, real_attacks: Sequence[Record]) -> float:
    checkpoint = get_checkpoint(setup.classifier)
    classifier = checkpoint.copy_without_cache() if checkpoint else setup.classifier
    # A copy of a recipe has none of its loaded models, and so none of their cached outputs.
    defense = fitted.defense and replace(fitted.defense)
    copy = replace(fitted, recipe=replace(fitted.recipe), defense=defense)
    detect = copy.load(classifier, setup.experiment.get_seed("fit"))
    detect([_WARM_UP_TEXT, *[r.input_after for r in real_attacks if is_catch(r)][:1]])
    examples = setup.sampler.draw_evaluation(setup.experiment.n_timing)
    texts = [example.input for example in examples if not example.is_blank]
    start_time = time.perf_counter()
    detect(texts)
    return 1000 * (time.perf_counter() - start_time) / len(texts)
