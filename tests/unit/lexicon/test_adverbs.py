import pytest

from redherring.core.types import MaskQuery
from redherring.lexicon.adverbs import select_adverbs


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("it is ", "dull .", ["truly", "utterly"]),
        ("an ", "odd film", ["utterly"]),
        ("a ", "dull film", ["truly"]),
        ("it is very ", "dull .", []),
        ("enjoy the ", "ride", []),
    ],
)
def test_only_harmless_grammatical_adverbs_are_selected(left, right, expected):
    probabilities = {"big": 0.5, "truly": 0.05, "hardly": 0.05, "about": 0.05, "utterly": 0.05}
    assert select_adverbs(MaskQuery(left, right, 5), probabilities, min_probability=0.3) == expected
