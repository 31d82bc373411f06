import numpy as np
import pytest

from redherring import load_classifier
from redherring.core.edits import split_on_spaces
from redherring.core.types import join_pair
from redherring.core.variants import UNCHANGED, Variants
from redherring.models.backends import windowed
from tests.support import tiny

WORDS = ["the", "story", "is", "a", "film", "of", "this", "book", "and", "with"] * 8


@pytest.fixture(autouse=True)
def short_minimum(monkeypatch):
    monkeypatch.setattr(windowed, "MIN_ROW_TOKENS", windowed.WINDOW_TOKENS)


def create_variants(word_count, replacements):
    text = " ".join(WORDS[:word_count])
    return Variants(text, [(word.start, word.end, replacements) for word in split_on_spaces(text)])


@pytest.mark.parametrize("family", tiny.ENCODERS)
def test_estimate_is_exact_if_the_window_covers_the_row(checkpoint, family):
    classifier = load_classifier(checkpoint(family))
    variants = create_variants(windowed.WINDOW_TOKENS - 2, ["[UNK]", "positive"])
    assert classifier.estimate_variants(variants) == pytest.approx(
        classifier(list(variants)), abs=1e-4
    )


@pytest.mark.parametrize("family", tiny.ENCODERS)
@pytest.mark.parametrize(
    ("word_count", "replacements"), [(40, ["positive", "a positive one", ""]), (80, ["positive"])]
)
def test_estimate_is_exact_for_one_layer_without_positions(
    checkpoint, family, word_count, replacements
):
    """Only then does a change leave the other tokens' keys and values as they were."""
    classifier = load_classifier(checkpoint(family))
    classifier.base_backend.model.base_model.embeddings.position_embeddings.weight.zero_()
    del classifier._backend.layers[1:]
    variants = create_variants(word_count, replacements)
    estimated, exact = classifier.estimate_variants(variants), classifier(list(variants))
    assert np.ptp(exact, axis=0).min() > 0.01
    assert estimated == pytest.approx(exact, abs=1e-4)


def test_unchanged_rows_and_large_changes_are_computed_exactly(checkpoint):
    classifier = load_classifier(checkpoint())
    variants = Variants(" ".join(WORDS[:40]), [UNCHANGED, (0, 3, ["positive " * 20])])
    assert np.array_equal(classifier.estimate_variants(variants), classifier(list(variants)))


def test_only_long_single_texts_on_a_packed_encoder_are_estimated(checkpoint):
    classifier, text = load_classifier(checkpoint()), " ".join(WORDS)
    assert classifier.can_estimate(text)
    assert not classifier.can_estimate("the story")
    assert not classifier.can_estimate(join_pair("the story", text))
    assert not load_classifier(checkpoint("electra")).can_estimate(text)
