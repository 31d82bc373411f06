"""The contract of every detector, and of every defence on a detector that it supports."""

import json
import os
from dataclasses import asdict, replace
from functools import cache
from typing import NamedTuple
from unittest.mock import Mock, patch

import numpy as np
import pytest

from redherring import load_classifier
from redherring.core.errors import ConfigError
from redherring.core.recipes import Recipe
from redherring.core.types import Example, join_pair
from redherring.data.splits import normalize_for_deduplication
from redherring.deployment.fitted_detector import FittedDetector
from redherring.models.backends.callable import CallableClassifier
from redherring.tasks.text.fitting import collect_fit_inputs, fit_defended_detector
from redherring.tasks.text.setup import prepare_run
from tests.contract.components import DEFENSE_OPTIONS, DETECTOR_OPTIONS, get_component_class
from tests.support import awkward, tiny

OPTIONS = DETECTOR_OPTIONS + DEFENSE_OPTIONS
TEXTS = [example.text for example in tiny.DEMO.eval[:24]]
FALSE_ALARMS = [f"really {example.text}" for example in tiny.DEMO.fit]


class FitResult(NamedTuple):
    component: Recipe
    """The detector or the defence under test."""
    fitted: FittedDetector
    used_real_attacks: bool
    used_attack: bool


@pytest.fixture(scope="module")
def evidence(experiment):
    """Return the fit inputs of the default experiment, with its real attacks computed."""
    evidence = collect_fit_inputs(prepare_run(experiment())).evidence
    pairs = evidence.find_real_attacks()
    return replace(evidence, find_real_attacks=lambda: pairs)


@pytest.fixture(scope="module")
def fit_option(build_component, evidence, tmp_path_factory):
    """Return a function that calls an option's `fit` directly, so its state is not serialized."""
    module_cache = tmp_path_factory.mktemp("cache")  # a state may name a model in it

    @cache
    @patch.dict(os.environ, REDHERRING_CACHE=str(module_cache))
    def fit(option, **changes):
        component = build_component(option, **changes)
        find_real_attacks = Mock(wraps=evidence.find_real_attacks)
        attack = Mock(wraps=lambda count: FALSE_ALARMS[:count])
        spied_evidence = replace(evidence, find_real_attacks=find_real_attacks)
        if option in DETECTOR_OPTIONS:
            fitted = FittedDetector(component, component.fit(spied_evidence))
        else:
            fitted = fit(get_detector_option(option)).fitted
            undefended = fitted.load_undefended(evidence.classifier, 0)
            state = component.fit(undefended, spied_evidence, attack)
            fitted = replace(fitted, defense=component, defense_state=state)
        return FitResult(component, fitted, find_real_attacks.called, attack.called)

    return fit


@pytest.fixture
def detect_afresh(checkpoint):
    """Return a function that runs a fitted detector on a classifier with an empty logit cache."""
    return lambda fitted, texts: fitted.load(load_classifier(checkpoint()), 0)(texts)


def get_detector_option(defense_option):
    return f"detector={get_component_class(defense_option).only_for or 'wdr'}"


def copy_through_json(value):
    return json.loads(json.dumps(value, allow_nan=False))


def rebuild_component(component):
    return component and type(component)(**copy_through_json(asdict(component)))


def assert_same_verdicts(actual, expected):
    assert [verdict.flagged for verdict in actual] == [verdict.flagged for verdict in expected]
    expected_scores = pytest.approx([verdict.score for verdict in expected], rel=1e-3, abs=1e-4)
    assert [verdict.score for verdict in actual] == expected_scores


@pytest.mark.parametrize("option", OPTIONS)
def test_settings_and_state_load_again_from_json(option, fit_option, detect_afresh):
    fitted = fit_option(option).fitted
    restored = FittedDetector(
        rebuild_component(fitted.recipe),
        copy_through_json(fitted.state),
        rebuild_component(fitted.defense),
        copy_through_json(fitted.defense_state),
    )
    assert (restored.state, restored.defense_state) == (fitted.state, fitted.defense_state)
    verdicts = detect_afresh(fitted, TEXTS)
    assert detect_afresh(restored, TEXTS) == verdicts
    assert len({verdict.score for verdict in verdicts}) > 1


@pytest.mark.parametrize("option", OPTIONS)
def test_verdicts_do_not_depend_on_the_batch(option, fit_option, detect_afresh, checkpoint):
    fitted = fit_option(option).fitted
    detect = fitted.load(load_classifier(checkpoint()), 0)
    expected = [verdict for text in TEXTS for verdict in detect([text])]
    assert_same_verdicts(detect_afresh(fitted, TEXTS), expected)
    *reversed_verdicts, _, _ = detect_afresh(fitted, [*TEXTS[::-1], awkward.OVERLONG, TEXTS[0]])
    assert_same_verdicts(reversed_verdicts[::-1], expected)


@pytest.mark.parametrize("option", OPTIONS)
def test_awkward_texts_and_pairs_get_finite_verdicts(option, fit_option, detect_afresh):
    texts = [*awkward.TEXTS, join_pair(*TEXTS[:2]), join_pair(awkward.OVERLONG, TEXTS[0])]
    verdicts = detect_afresh(fit_option(option).fitted, texts)
    assert len(verdicts) == len(texts)
    assert {(type(flagged), type(score)) for flagged, score in verdicts} == {(bool, float)}
    assert np.isfinite([verdict.score for verdict in verdicts]).all()


@pytest.mark.parametrize(
    ("option", "changes"),
    [
        *((option, {}) for option in OPTIONS),
        ("detector=fgws", {"variant": "paper"}),
        ("detector=uapad", {"weight": 1.0}),
        ("defense=confidence_check", {"confidence": 0.9}),
    ],
)
def test_learns_from_real_attacks_matches_fit(option, changes, fit_option):
    result = fit_option(option, **changes)
    assert result.used_real_attacks == result.component.learns_from_real_attacks


@pytest.mark.parametrize("option", DEFENSE_OPTIONS)
def test_learns_from_attack_matches_fit(option, fit_option):
    result = fit_option(option)
    assert result.used_attack == result.component.learns_from_attack


@pytest.mark.parametrize("option", DETECTOR_OPTIONS)
def test_is_fitted_matches_the_state(option, fit_option):
    result = fit_option(option)
    assert bool(result.fitted.state) == result.component.is_fitted


@pytest.mark.parametrize("option", DETECTOR_OPTIONS)
def test_only_white_box_detector_refuses_a_callable(option, fit_option, evidence, detect_afresh):
    result = fit_option(option)
    classifier = CallableClassifier(evidence.classifier, TEXTS[:2], "wrapped", outputs="logits")
    if result.component.is_white_box:
        with pytest.raises(ConfigError, match="cannot use a callable"):
            result.fitted.load(classifier, 0)
    else:
        verdicts = result.fitted.load(classifier, 0)(TEXTS)
        assert_same_verdicts(verdicts, detect_afresh(result.fitted, TEXTS))


@pytest.mark.parametrize("option", OPTIONS)
def test_fitting_sees_no_evaluation_text(option, experiment, build_component, monkeypatch):
    if option in DETECTOR_OPTIONS:
        components = {"detector": build_component(option)}
    else:
        detector = build_component(get_detector_option(option))
        components = {"detector": detector, "defense": build_component(option)}
    setup, classified_texts = prepare_run(experiment(**components)), set()
    classify = type(setup.classifier).classify_shifted

    def record_texts(self, texts, shift):
        classified_texts.update(texts)
        return classify(self, texts, shift)

    def record_variants(self, groups):
        return record_texts(self, [text for variants in groups for text in variants], None)

    monkeypatch.setattr(type(setup.classifier), "classify_shifted", record_texts)
    monkeypatch.setattr(type(setup.classifier), "classify_variants", record_variants)
    fitted, evidence = fit_defended_detector(setup), collect_fit_inputs(setup).evidence
    assert bool(fitted.defense_state) == (option in DEFENSE_OPTIONS)
    assert (classified_texts >= set(evidence.clean)) == bool(fitted.state or fitted.defense)
    seen = [*evidence.train, *(Example(0, text, 0) for text in classified_texts)]
    evaluation_keys = set(map(normalize_for_deduplication, setup.corpus.eval))
    assert evaluation_keys.isdisjoint(map(normalize_for_deduplication, seen))
