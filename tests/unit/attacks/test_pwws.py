import pytest

from redherring.attacks.pwws import PWWS
from tests.support.stubs import create_linear_classifier, run_search


@pytest.mark.parametrize(
    ("text", "confidence", "expected"),
    [
        ("a great story", 0.0, "a bully story"),
        ("a great film", 0.0, "a great flick"),
        ("a great film", 0.99, "a bully flick"),
    ],
)
def test_best_synonyms_are_substituted_until_a_confident_flip(text, confidence, expected):
    weights = {"great": 2.0, "film": 0.5, "bully": -1.0, "flick": -6.0}
    edited, _ = run_search(PWWS(confidence=confidence), text, weights)
    assert edited.text == expected


def test_perfect_estimates_change_no_edit_or_query_count():
    weights = {"great": 2.0, "film": 0.5, "bully": -1.0, "flick": -6.0}
    classifier, attack = create_linear_classifier(weights), PWWS(confidence=0.99)
    exact, exact_oracle = run_search(attack, "a great film", weights)
    screened, oracle = run_search(
        attack,
        "a great film",
        weights,
        can_estimate=lambda _: True,
        estimate_variants=lambda groups: [classifier(list(variants)) for variants in groups],
    )
    assert (screened, oracle.queries) == (exact, exact_oracle.queries)
