import json
from dataclasses import replace
from pathlib import Path

import pytest

from redherring import ConfigError, ModelError
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core.edits import Edit, Edited
from redherring.core.types import AdditionQuery
from redherring.storage.keys import build_key, is_volatile

ORIGINAL = "it was good and long"


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        (ORIGINAL, True),
        ("it was very good and long", True),
        ("It was  VERY good, and long.", True),
        ("to be honest, it was good and rather long thanks", True),
        ("it was very and long", False),
        ("it was good", False),
        ("it was ungood and long", False),
        ("it was rather good and rather long", False),
        ("it was not good and long", False),
        ("it was FUCKING good and long", False),
        ("it was good and long or else", False),
        ("it was good and long ?", False),
        ("it was très good and long", False),
        ("it was good and long as one may well have come to expect", False),
    ],
)
def test_rules_apply_whatever_the_model_says(lenient_guard, edited, expected):
    assert replace(lenient_guard, threshold=0)([(ORIGINAL, edited)]) == [expected]


@pytest.mark.parametrize(
    ("left", "added", "right", "expected"),
    [
        ("it is an", "utterly", "odd story", True),
        ("it is an", "really", "odd story", False),
        ("it is very", "really", "dull", False),
        ("it is", "truly", "awfully dull", False),
        ("it really is", "really", "dull", False),
        ("it is", "so", "so dull", False),
        ("it", "really", "'s dull", False),
    ],
)
def test_addition_must_agree_with_its_neighbours(lenient_guard, left, added, right, expected):
    assert lenient_guard([(f"{left} {right}", f"{left} {added} {right}")]) == [expected]


def test_addition_inside_a_word_is_rejected(lenient_guard):
    edits = [Edit(7, "", "un"), Edit(9, "", " very "), Edit(11, "", "s"), Edit(7, "", "so ")]
    verdicts = lenient_guard.check_edits([Edited(ORIGINAL, (edit,)) for edit in edits])
    assert verdicts == [False, False, False, True]


def test_probabilities_of_several_additions_multiply(lenient_guard):
    texts = ["it was very good and long", "it was good and so long", "it was very good and so long"]
    first, second, both = lenient_guard.compute_probabilities([(ORIGINAL, t) for t in texts])
    assert both == pytest.approx(first * second)
    strict_guard = replace(lenient_guard, threshold=min(first, second))
    assert strict_guard([(ORIGINAL, text) for text in texts]) == [True, True, False]


def test_probability_depends_only_on_the_nearby_words(lenient_guard):
    left, right = "a dull plot " * 30, " with a fine cast" * 30
    pairs = [
        (f"{p}{left}it was good{right}", f"{p}{left}it was so good{right}") for p in ("", "a ")
    ]
    first, second = lenient_guard.compute_probabilities(pairs)
    assert first == pytest.approx(second)
    assert first != pytest.approx(*lenient_guard.compute_probabilities([("good", "so good")]))


def test_proposals_include_the_given_phrases(lenient_guard):
    [priors] = lenient_guard.propose_additions([AdditionQuery(ORIGINAL, 7, ["to be fair"])])
    assert "to be fair" in priors
    assert len(priors) > 10


def test_function_replaces_the_verdict_and_is_not_cached_without_a_version(lenient_guard):
    guard = replace(lenient_guard, function=lambda pairs: ["not" in new for _, new in pairs])
    assert guard([(ORIGINAL, f"{word} {ORIGINAL}") for word in ("not", "so")]) == [True, False]
    assert is_volatile(build_key(guard=guard))
    assert not is_volatile(build_key(guard=lenient_guard))


@pytest.mark.parametrize("output", [[0.2], ["no"], [], None])
def test_function_must_return_booleans(lenient_guard, output):
    with pytest.raises(ModelError, match="must return a boolean for each pair"):
        replace(lenient_guard, function=lambda _: output)([(ORIGINAL, f"so {ORIGINAL}")])


@pytest.mark.parametrize("pairs", [("ab", "cd"), ["one text"], [("a", None)]])
def test_input_must_be_pairs_of_strings(lenient_guard, pairs):
    with pytest.raises(ConfigError, match="pairs of strings"):
        lenient_guard(pairs)


def test_coefficients_of_another_model_are_refused(guard_settings, tmp_path):
    coefficients = json.loads(Path(guard_settings["coefficients"]).read_text())
    (path := tmp_path / "other.json").write_text(json.dumps(coefficients | {"model_checksum": 1}))
    with pytest.raises(ModelError, match="fitted on another model"):
        MeaningGuard(model=guard_settings["model"], coefficients=path)([("good", "so good")])
