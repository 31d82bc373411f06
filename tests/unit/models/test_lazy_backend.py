import shutil

import numpy as np
import pytest

from redherring import RedHerringError, load_classifier
from redherring.models import classifier as classifier_module
from redherring.models.classifier import open_classifier
from redherring.models.shared_logits import share_logits
from tests.support import awkward, tiny


@pytest.fixture
def loads(monkeypatch):
    calls, load_backend = [], classifier_module.load_backend

    def record_load(*arguments):
        calls.append(arguments)
        return load_backend(*arguments)

    monkeypatch.setattr(classifier_module, "load_backend", record_load)
    monkeypatch.setattr(classifier_module, "_shared_backends", {})
    return calls


@pytest.mark.parametrize("family", ["distilbert", "t5"])
def test_known_model_is_loaded_once_on_first_use(checkpoint, family, loads):
    open_classifier(checkpoint(family), "cpu")(["a film"])
    classifier_module._shared_backends.clear()  # as in a new process
    classifier = open_classifier(checkpoint(family), "cpu")
    converted = classifier.convert_precision("bf16")
    assert (classifier.classes, classifier.get_window("a film")) == (tiny.SENTIMENTS, range(6))
    assert len(loads) == 1
    window, logits = converted.get_window(awkward.OVERLONG), classifier(awkward.TEXTS)
    assert len(loads) == 2
    expected = load_classifier(checkpoint(family))
    assert window == expected.get_window(awkward.OVERLONG)
    assert np.array_equal(logits, expected(awkward.TEXTS))


def test_replaced_model_is_loaded_and_checked_again(checkpoint, mask_model, tmp_path):
    directory = shutil.copytree(checkpoint(), tmp_path / "model")
    open_classifier(directory, "cpu")
    shutil.copytree(mask_model, directory, dirs_exist_ok=True)
    with pytest.raises(RedHerringError, match="no trained classification head"):
        open_classifier(directory, "cpu")


def test_only_the_last_model_is_kept_for_the_next_job(checkpoint, loads):
    for family in ("bert", "bert", "distilbert", "bert"):
        open_classifier(checkpoint(family), "cpu")(["a film"])
    assert (len(loads), len(classifier_module._shared_backends)) == (3, 1)


def test_next_job_reuses_logits_and_still_counts_their_rows(checkpoint):
    with share_logits():
        expected = open_classifier(checkpoint(), "cpu")(["a film", "a plot"])
    with share_logits():
        classifier = open_classifier(checkpoint(), "cpu")
    classifier._compute_logits = lambda *_: pytest.fail("The rows were computed again.")
    assert np.array_equal(classifier(["a plot", "a film"]), expected[::-1])
    assert classifier.computed_row_count == 2
