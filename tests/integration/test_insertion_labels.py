"""The model-labelled insertions refer to training sentences, and their test part is held out."""

from collections import Counter

from studies.insertions.references import read_insertions
from studies.insertions.sentences import compute_held_out_shingles, compute_shingles
from tests.conftest import needs_real_data


def test_test_part_is_labelled_twice_and_shares_no_text_with_the_train_part():
    insertions = read_insertions()
    assert {(item.part, len(item.labels)) for item in insertions} == {("train", 1), ("test", 2)}
    train, test = (
        {item.text_hash for item in insertions if item.part == part} for part in ("train", "test")
    )
    assert not train & test


@needs_real_data
def test_sentences_overlap_neither_each_other_nor_held_out_texts():
    sentences = {item.load_edited().original for item in read_insertions()}
    counts = Counter(shingle for sentence in sentences for shingle in compute_shingles(sentence))
    assert max(counts.values()) == 1
    assert not counts.keys() & compute_held_out_shingles()
