"""The true positives that detectors are fitted and scored on: PWWS's, a log's or labelled rows."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from redherring.attacks.adaptive_pwws import AdaptivePWWS
from redherring.attacks.pwws import PWWS
from redherring.core.errors import DataError, require
from redherring.core.objectives import FLIP, POSITIVE
from redherring.core.records import Record
from redherring.core.types import Example
from redherring.data.splits import shuffle_examples
from redherring.deployment.fitted_detector import FittedDetector
from redherring.tasks.text.attack_runner import AttackRunner
from redherring.tasks.text.experiment import Experiment
from redherring.tasks.text.setup import Setup

HIGH_CONFIDENCE = 0.99
"""A confident real attack continues until the wrong label has this probability."""
_CONFIDENT_DIVISOR = 4  # a quarter of the fit texts get a confident attack
_MAX_SENTENCE_WORDS = 30  # the effect of the cheaper ranking on longer texts is not measured


def choose_fit_attack(experiment: Experiment, examples: Sequence[Example]) -> PWWS:
    """Return the attack on the fit `examples`. `screening` saves most of its rows on sentences."""
    is_short = median(len(example.text.split()) for example in examples) <= _MAX_SENTENCE_WORDS
    return PWWS(rank_by_synonyms=not (experiment.screening and is_short))


def find_fit_attacks(
    setup: Setup, runner: AttackRunner, attack: PWWS, examples: Sequence[Example]
) -> list[tuple[str, str]]:
    """Return (clean, attacked) pairs that fool the classifier, made of `examples` by `attack`."""
    require(
        setup.experiment.has_classifier and not setup.corpus.has_positives,
        "Fitting needs rows with one of dataset.positive_labels, and the fit part has none.",
        DataError,
    )
    if setup.attack_log:
        shuffled = shuffle_examples(setup.attack_log.fit, setup.experiment.get_seed("fit"))
        records = _build_logged_records(setup, shuffled, setup.experiment.n_fit, None)
    else:
        records = runner.run_attack(attack, examples, None, "PWWS on fit texts").records
    return [(record.input_before, record.input_after) for record in records if record.is_success]


def find_confident_fit_attacks(
    setup: Setup, runner: AttackRunner, attack: PWWS, examples: Sequence[Example]
) -> list[str]:
    """Return what `attack` makes of a part of `examples` if it continues to `HIGH_CONFIDENCE`.

    There are none if a log or labelled rows replace PWWS.
    """
    if setup.attack_log or setup.corpus.has_positives:
        return []
    attack, count = replace(attack, confidence=HIGH_CONFIDENCE), len(examples) // _CONFIDENT_DIVISOR
    results = runner.run_attack(attack, examples[:count], None, "Confident PWWS on fit texts")
    return [record.input_after for record in results.records if record.is_success]


def score_real_attacks(
    setup: Setup, fitted: FittedDetector | None, confidence: float = 0.0
) -> list[Record]:
    """Return `fitted`'s verdicts on attacks on evaluation texts that reach `confidence`.

    Labelled positives replace those attacks. They have no `confidence`, so none reaches one.
    """
    count = setup.experiment.n_score
    if setup.corpus.has_positives or not setup.experiment.has_classifier:
        positives = setup.sampler.draw_positives(0 if confidence else count, "sample")
        examples = setup.experiment.select_shard(positives)
        return setup.add_source_ids(setup.evaluator.build_records(examples, {}, POSITIVE, fitted))
    if setup.attack_log and not confidence:
        seed = setup.experiment.get_seed("sample")
        shuffled = shuffle_examples(setup.attack_log.evaluation, seed)
        return _build_logged_records(setup, shuffled, count, fitted)
    title = f"{'Confident PWWS' if confidence else 'PWWS'} on evaluation texts"
    attack, examples = PWWS(confidence=confidence), setup.draw_evaluation(count)
    return setup.add_source_ids(setup.runner.run_attack(attack, examples, fitted, title).records)


def score_adaptive_attacks(setup: Setup, fitted: FittedDetector) -> list[Record]:
    """Return `fitted`'s verdicts on attacks that aim to pass it. Labelled positives have none."""
    experiment = setup.experiment
    if setup.corpus.has_positives or not (experiment.has_classifier and experiment.evasion_budget):
        return []
    attack, examples = (
        AdaptivePWWS(budget=experiment.evasion_budget),
        setup.draw_evaluation(experiment.n_score),
    )
    title = f"Adaptive PWWS against {(fitted.defense or fitted.recipe).name}"
    return setup.add_source_ids(setup.runner.run_attack(attack, examples, fitted, title).records)


def _build_logged_records(
    setup: Setup, examples: Sequence[Example], count: int, fitted: FittedDetector | None
) -> list[Record]:
    assert setup.attack_log is not None
    class_count = len(setup.classifier.classes)
    require(
        all(example.label < class_count for example in examples),
        f"attack_log has labels beyond the classifier's {class_count} classes.",
        DataError,
    )
    return setup.evaluator.build_records(examples[:count], setup.attack_log.edited, FLIP, fitted)
