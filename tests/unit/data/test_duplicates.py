from redherring.core.types import join_inputs
from redherring.data.splits import find_duplicates


def test_punctuation_and_context_distinguish_texts():
    pairs = [("a", "same"), ("b", "same"), ("a", "Same"), ("a", ""), ("a", "")]
    assert find_duplicates(join_inputs(["fine :)", "fine :(", "f ine :)", *pairs])) == {5: 3}
