"""The stage that fits the detector and its defence. It sees no evaluation text."""

from functools import partial
from typing import NamedTuple

from redherring.attacks.redherring import RedHerring
from redherring.core.errors import DataError, require
from redherring.core.recipes import Defense, Evidence
from redherring.core.types import Example, State
from redherring.data.splits import Positives
from redherring.deployment.fitted_detector import FittedDetector
from redherring.storage import cache
from redherring.storage.keys import build_key
from redherring.tasks.text.attack_runner import AttackRunner
from redherring.tasks.text.real_attacks import (
    choose_fit_attack,
    find_confident_fit_attacks,
    find_fit_attacks,
)
from redherring.tasks.text.setup import FIT_ON_ADVICE, Setup

_ALGORITHM_VERSION = 1


class FitInputs(NamedTuple):
    examples: list[Example]
    evidence: Evidence
    key: str


def collect_fit_inputs(setup: Setup) -> FitInputs:
    """Draw the fit texts of `setup`. Real attacks on them run only when a recipe asks for them."""
    experiment, log = setup.experiment, setup.attack_log
    examples = setup.sampler.draw_fit(experiment.n_fit)
    require(examples, f"There are no texts to fit on. {FIT_ON_ADVICE}", DataError)
    # Fitting has its own precision, so that searches of any precision audit the same detector.
    runner = AttackRunner(setup.evaluator, experiment.fit_precision)
    attack = choose_fit_attack(experiment, examples)
    evidence = Evidence(
        setup.classifier,
        setup.corpus.train,
        [example.input for example in examples],
        partial(find_fit_attacks, setup, runner, attack, examples),
        experiment.get_seed("fit"),
        train_classes=setup.sampler.get_train_classes(),
        positives=[e.input for e in setup.sampler.draw_positives(experiment.n_fit, "fit")],
        train_positives=[e.input for e in (setup.corpus.positives or Positives(())).train],
        find_confident_attacks=partial(find_confident_fit_attacks, setup, runner, attack, examples),
    )
    key = build_key(
        version=_ALGORITHM_VERSION,
        real_attack=runner.build_cache_key(attack, None),
        train=setup.corpus.train,
        fit=examples,
        seed=evidence.seed,
        n_fit=experiment.n_fit,
        logged=log and [(example, log.edited[example.id]) for example in log.fit],
    )
    if setup.corpus.has_positives:
        key = build_key(inputs=key, positives=[evidence.positives, evidence.train_positives])
    return FitInputs(examples, evidence, key)


def fit_detector(setup: Setup) -> FittedDetector:
    """Return the experiment's detector, without its defence."""
    recipe = setup.experiment.detector
    assert recipe is not None
    if not recipe.is_fitted:
        return FittedDetector(recipe, {})
    inputs = collect_fit_inputs(setup)
    key = build_key(detector=recipe, inputs=inputs.key)
    state = cache.get_or_compute_value("detectors", key, partial(recipe.fit, inputs.evidence))
    return FittedDetector(recipe, state)


def fit_defense(setup: Setup, fitted: FittedDetector, defense: Defense | None) -> FittedDetector:
    """Return the undefended `fitted` with `defense`, or unchanged if that is None."""
    if defense is None:
        return fitted
    inputs = collect_fit_inputs(setup)
    for round_number in range(1, defense.round_count + 1):
        fitted = _fit_round(setup, inputs, fitted, defense.limit_rounds(round_number))
    return fitted


def fit_defended_detector(setup: Setup) -> FittedDetector:
    """Return the experiment's detector with its defence, if it has one."""
    return fit_defense(setup, fit_detector(setup), setup.experiment.defense)


def _fit_round(
    setup: Setup, inputs: FitInputs, previous: FittedDetector, defense: Defense
) -> FittedDetector:
    """Return `previous`, the detector after the earlier rounds, with the last of `defense`."""
    attack = setup.experiment.attack
    if attack is None or not attack.objective.is_harmless:
        attack = RedHerring()

    def find_false_alarms(count: int) -> list[str]:
        title, examples = f"{attack.name} on fit texts", inputs.examples[:count]
        distinct = dict.fromkeys(
            (record.id, record.input_after)
            for target in previous.list_rounds()
            for record in setup.runner.run_attack(attack, examples, target, title).records
            if record.correct_after
        )
        return [text for _, text in distinct]

    def compute_state() -> State:
        undefended = previous.load_undefended(setup.classifier, inputs.evidence.seed)
        return defense.fit(undefended, inputs.evidence, find_false_alarms)

    attack_key = defense.learns_from_attack and setup.runner.build_cache_key(attack, previous)
    key = build_key(defense=defense, detector=previous, attack=attack_key, inputs=inputs.key)
    return previous.add_round(defense, cache.get_or_compute_value("defenses", key, compute_state))
