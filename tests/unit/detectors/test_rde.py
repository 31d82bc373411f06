import pytest

from redherring import load_classifier
from redherring.core.errors import DataError
from redherring.detectors.rde import RDE
from tests.support import tiny
from tests.support.stubs import build_evidence


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_migrated_state_is_refused_only_if_features_changed(checkpoint, family):
    classifier, recipe = load_classifier(checkpoint(family)), RDE(components=3)
    state = recipe.fit(build_evidence(classifier, [example.text for example in tiny.DEMO.train]))
    texts = ["a good film", "a dull story"]  # with the same first token
    verdicts = recipe.load(state, classifier, 0)(texts)
    assert verdicts[0].score != pytest.approx(verdicts[1].score)
    state["pooled_position"] = 0  # as migrated from release 0.1.0
    if family == "t5":
        assert recipe.load(state, classifier, 0)(texts) == verdicts
    else:
        with pytest.raises(DataError, match="Repeat the run to refit"):
            recipe.load(state, classifier, 0)
