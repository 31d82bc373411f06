from pathlib import Path

import pytest
from scipy.special import expit

from redherring.detectors.fgws import FGWS
from tests.support.stubs import build_evidence, create_linear_classifier


def test_score_is_the_signed_drop_after_replacing_rare_words():
    classifier = create_linear_classifier(
        {"flick": 3, "movie": 1, "tale": -1, "story": 2, "KEPT,": 0.5}
    )
    recipe = FGWS(variant="paper", neighbours=0)
    state = recipe.fit(build_evidence(classifier, ["movie story"] * 3 + ["flick flick"]))
    lowered, raised, unchanged = recipe.load(state, classifier, 0)(
        ["flick KEPT,", "tale flick", "movie"]
    )
    assert lowered == (True, pytest.approx(expit(3.5) - expit(1.5)))
    assert raised == (False, pytest.approx(expit(2) - expit(3)))
    assert unchanged == (False, 0)


@pytest.mark.parametrize(
    ("variant", "is_current_state", "expected_texts"),
    [
        ("original", True, ["wparallel", "wunseen"]),
        ("paper", True, ["wclose", "wunseen"]),
        ("paper", False, ["wrare", "wfar"]),
    ],
)
def test_variant_determines_the_glove_search(variant, is_current_state, expected_texts):
    """From wrare, wuncounted has the smallest angle, then wparallel. wclose is the nearest."""
    lines = ["wrare 1 0", "wuncounted 5 0", "wparallel 9 0.1", "wclose 1 0.3", "wfar 0 2"]
    Path("glove.txt").write_text("\n".join([*lines, "wunseen 0 1"]))
    weights = {"wparallel": 1, "wclose": 2, "wfar": 3, "wrare": 4, "wunseen": 5}
    classifier, texts = create_linear_classifier(weights), ["wrare", "wunseen"]
    train = ["wrare", *["wparallel wclose wfar"] * 3]
    evidence = build_evidence(classifier, train, texts, real_attacks=[texts] * 10)
    recipe = FGWS(variant=variant, vectors="glove.txt", neighbours=1)
    state = recipe.fit(evidence) | {"delta": 0.9}
    if not is_current_state:  # as migrated from release 0.1.0
        state["glove_search"] = {"metric": "cosine", "queries": "all", "candidates": "all"}
    scores = [verdict.score for verdict in recipe.load(state, classifier, 0)(texts)]
    before, after = (expit([weights[text] for text in part]) for part in (texts, expected_texts))
    assert scores == pytest.approx(before - after)
