import numpy as np
import pytest

from redherring import DataError
from redherring.core.recipes import Evidence
from redherring.core.types import Example
from redherring.detectors.repair import Repair
from redherring.lexicon.repair import learn_sources

TRAIN = [f"a great film {index}" for index in range(40)]


class KeywordClassifier:
    """Is confident of class 1 for "great", and of class 0 for its synonym "corking"."""

    def __call__(self, texts):
        return np.array([[15.0 * ("corking" in text), 20 * ("great" in text)] for text in texts])

    def get_window(self, text):
        return range(min(len(text), 30))


def fit_detector(train, clean=("a great film",)):
    examples, classifier = [Example(0, text, 1) for text in train], KeywordClassifier()
    state = Repair().fit(Evidence(classifier, examples, clean, find_real_attacks=None, seed=0))
    return Repair().load(state, classifier, 0)


def test_confident_flip_is_flagged_and_harmless_edits_are_not():
    texts = ["a corking film", "a great film", "a really great movie", "nothing to revert"]
    flip, *others = fit_detector(TRAIN)(texts)
    assert (flip, others) == ((True, pytest.approx(35, abs=1)), [(False, 0)] * 3)


def test_word_that_occurs_in_training_has_less_weight():
    [unseen], [seen] = (fit_detector(t)(["corking"]) for t in (TRAIN, [*TRAIN, "a corking plot"]))
    assert 0 < seen.score < unseen.score / 2


def test_word_beyond_the_window_is_not_reverted():
    assert fit_detector(TRAIN)(["x " * 20 + "corking"]) == [(False, 0)]


@pytest.mark.parametrize(("count", "expected"), [(1, True), (2, False)])
def test_threshold_flags_at_most_max_fpr_of_the_fit_texts(count, expected):
    clean = ["a great film"] * (10 - count) + ["a corking film"] * count
    assert fit_detector(TRAIN, clean)(["a corking film"])[0].flagged == expected


def test_word_is_never_reverted_to_a_rarer_one():
    sources = learn_sources([*TRAIN, "a corking plot"])
    assert (sources["corking"][0], "great" in sources) == ("great", False)


def test_training_texts_without_synonyms_are_refused():
    with pytest.raises(DataError, match="there are none"):
        fit_detector(["ein schlechtes Drehbuch"])
