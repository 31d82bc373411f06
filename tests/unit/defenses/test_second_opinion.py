import numpy as np
import pytest

from redherring import load_classifier
from redherring.core.recipes import Undefended
from redherring.core.types import Verdict
from redherring.defenses.second_opinion import SecondOpinion, _balance_rows
from redherring.models.state_models import describe_model
from tests.support import tiny


def test_flag_is_kept_only_where_the_second_model_disagrees(checkpoint):
    first, second = load_classifier(checkpoint()), load_classifier(checkpoint("bert"))
    state = {
        "model_folder": checkpoint("bert"),
        "model_fingerprint": second.fingerprint,
        "classes": [0, 1],
        "repairs": {},
        **{"second_weight": -1.0, "repair_weight": -1.0, "bias": 0.0},
    }
    texts = [example.text for example in tiny.DEMO.eval[:40]]
    flags = np.arange(40) % 2 == 0
    undefended = Undefended(None, lambda _: [Verdict(bool(flag), 0.0) for flag in flags], first, 0)
    kept = [verdict.flagged for verdict in SecondOpinion().load(state, undefended)(texts)]
    disagreements = first(texts).argmax(axis=1) != second(texts).argmax(axis=1)
    assert kept == (flags & disagreements).tolist()
    assert 0 < sum(kept) < flags.sum()


def test_many_substitutes_keep_a_flag_although_both_models_agree(checkpoint):
    classifier = load_classifier(checkpoint())
    state = describe_model(classifier.model_directory) | {
        **{"classes": [0, 1], "repairs": {}, "substitutes": {"corking": 0.9, "flick": 0.4}},
        **{"second_weight": 0.0, "repair_weight": 0.0, "count_weight": 1.0, "bias": -0.5},
        "min_probability": 0.6,
    }
    undefended = Undefended(None, lambda texts: [Verdict(True, 0.0)] * len(texts), classifier, 0)
    verdicts = SecondOpinion().load(state, undefended)(["a film", "Corking", "a corking flick"])
    assert [verdict.flagged for verdict in verdicts] == [False, False, True]


@pytest.mark.parametrize(("confident_count", "expected"), [(0, [6, 6, 0]), (2, [6, 3, 3])])
def test_row_weights_balance_the_classes_and_both_kinds_of_attack(confident_count, expected):
    groups = np.split(_balance_rows(10, 6, confident_count), [10, 16])
    assert [weights.sum() for weights in groups] == pytest.approx(expected)
