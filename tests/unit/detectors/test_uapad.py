import numpy as np
import pytest

from redherring import load_classifier
from redherring.detectors.uapad import UAPAD
from tests.support.stubs import FIT_TEXTS, build_evidence


@pytest.mark.parametrize("options", [{"classes": tuple("abcd")}, {"family": "t5"}])
def test_each_vector_increases_predictions_of_its_class(checkpoint, options):
    classifier = load_classifier(checkpoint(**options))
    vectors = np.array(UAPAD(steps=40, weight=1.0).fit(build_evidence(classifier))["vectors"])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 0.2)
    for label, vector in enumerate(vectors):
        added, subtracted = (
            classifier.classify_shifted(FIT_TEXTS, sign * vector).argmax(1) for sign in (1, -1)
        )
        assert (added == label).mean() > (subtracted == label).mean()
