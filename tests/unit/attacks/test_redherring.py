import pytest

from redherring.attacks.redherring import RedHerring
from redherring.core.types import Verdict
from tests.support.stubs import (
    run_search,
)


def run_detector_only(text, budget):
    """Return the edited text and the oracle. Deleting "third" raises the score most."""
    edited, oracle = run_search(
        RedHerring(keep_label=False, budget=budget),
        text,
        detect=lambda texts: [Verdict("very" in t, float("third" not in t)) for t in texts],
        infill=lambda queries: [["very"]] * len(queries),
    )
    return edited.text, oracle


def test_detector_only_ranks_words_by_the_detector_score():
    text, oracle = run_detector_only("first second third fourth", budget=200)
    assert text == "first second very third fourth"
    assert oracle.queries == {"classifier": 0, "detector": 5}


@pytest.mark.parametrize("budget", [1, 10])
def test_detector_only_reserves_budget_for_insertions(budget):
    text, oracle = run_detector_only("word " * 300, budget)
    assert text.startswith("very word")
    assert oracle.queries["detector"] == budget // 2 + 1
