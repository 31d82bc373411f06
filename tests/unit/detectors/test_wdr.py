import numpy as np
import pytest

from redherring import load_classifier
from redherring.core.errors import DataError
from redherring.detectors.wdr import WDR
from tests.support import awkward
from tests.support.stubs import FIT_TEXTS, build_evidence, create_linear_classifier


def test_variant_determines_the_order_of_reactions():
    classifier = create_linear_classifier({"a": 1, "b": 5, "c": -3})
    original, paper = (
        WDR(variant=v).compute_features(["a b c"], classifier) for v in ("original", "paper")
    )
    assert original[0].tolist() == [-2, 2, 6] + [0] * 509
    assert paper[0].tolist() == [6, 3, 2, -2] + [0] * 508


def test_skipping_words_outside_the_window_preserves_features(checkpoint):
    windowed, unwindowed = load_classifier(checkpoint()), load_classifier(checkpoint())
    unwindowed.get_window = lambda text: range(len(text))
    features = (WDR().compute_features([awkward.OVERLONG], m) for m in (windowed, unwindowed))
    assert np.allclose(*features, atol=1e-4)


def test_fit_without_any_split_is_refused():
    """Such a detector flags nothing, so no attack could cause a false alarm."""
    identical_pairs = [(text, text) for text in FIT_TEXTS[:10]]
    evidence = build_evidence(create_linear_classifier({"good": 1}), real_attacks=identical_pairs)
    with pytest.raises(DataError, match=r"no difference .* in the 20 .* Raise n_fit"):
        WDR().fit(evidence)
