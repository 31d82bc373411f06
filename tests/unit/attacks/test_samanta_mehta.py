import pytest

from redherring.attacks.samanta_mehta import SamantaMehta
from redherring.core.types import Example
from tests.support.stubs import (
    run_search,
)

TRAIN = [Example(0, "barely dreadful", 0), Example(1, "nice plot", 1)] * 5


@pytest.mark.parametrize(
    ("keywords", "text", "weights", "expected"),
    [
        pytest.param(False, "truly odd", {"truly": 2, "odd": -1}, "odd", id="adverb deletion"),
        pytest.param(True, "nice", {"nice": 1, "barely": -3}, "barely nice", id="adverb insertion"),
        pytest.param(True, "nice", {"nice": 1, "dreadful": -3}, "dreadful", id="keyword"),
        pytest.param(False, "plod", {"plod": 1, "plot": -1}, "plot", id="typo"),
    ],
)
def test_each_kind_of_edit_is_applied(keywords, text, weights, expected):
    edited, _ = run_search(SamantaMehta(keywords=keywords), text, weights, train=TRAIN)
    assert edited.text == expected


def test_keywords_can_be_disabled():
    weights = {"nice": 1, "dreadful": -3}
    edited, _ = run_search(SamantaMehta(keywords=False), "nice", weights, train=TRAIN)
    assert edited.text != "dreadful"


def test_keywords_depend_on_the_genre():
    rows = [("scary", 1, "horror"), ("dull", 0, "horror")] + [("scary dull", 0, "comedy")] * 5
    rows += [("nice", 1, "comedy")] * 9
    train = [Example(0, text, label, genre=genre) for text, label, genre in rows]
    weights = {"nice": 1, "scary": -1, "dull": -9}
    edited, _ = run_search(SamantaMehta(), "nice", weights, train=train, genre="horror")
    assert edited.text == "scary"
