from redherring.data.splits import shuffle_examples
from tests.support import tiny


def test_shuffle_mixes_examples_sorted_by_label():
    ordered = sorted(tiny.DEMO.train, key=lambda example: example.label)
    assert 5 <= sum(example.label for example in shuffle_examples(ordered, seed=0)[:20]) <= 15
