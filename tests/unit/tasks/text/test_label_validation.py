import pytest

from redherring.core.errors import ConfigError, ModelError
from redherring.tasks.text.label_validation import check_predictions

CLASSES = ("ham", "spam")


def test_swapped_labels_are_rejected_only_on_enough_evidence():
    with pytest.raises(ConfigError, match=r"swapped.*ham as spam"):
        check_predictions([0, 1] * 6, [1, 0] * 6, CLASSES)
    check_predictions([0, 1], [1, 0], CLASSES)


def test_chance_check_uses_balanced_accuracy():
    with pytest.raises(ModelError, match="near chance"):
        check_predictions([0] * 90 + [1] * 10, [0] * 100, CLASSES)
    check_predictions([0, 1] * 50, [0, 1] * 35 + [1, 0] * 15, CLASSES)


def test_chance_is_computed_from_labels_present():
    with pytest.raises(ModelError, match=r"near chance \(50%\)"):
        check_predictions([0, 0, 2, 2] * 25, [0, 2, 0, 2] * 25, ("negative", "neutral", "positive"))


@pytest.mark.parametrize(
    ("labels", "predictions", "expected"),
    [
        ([0, 0, 1, 1] * 12, [0, 1] * 24, "skipped the test against chance"),
        ([0] * 60, [0] * 60, "skipped the test for a constant classifier"),
    ],
)
def test_skipped_check_prints_note(labels, predictions, expected, capsys):
    check_predictions(labels, predictions, CLASSES)
    assert expected in capsys.readouterr().err
