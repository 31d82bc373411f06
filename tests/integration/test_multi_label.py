"""`classifier.label`, from the command line to a reloaded run."""

import shutil
from pathlib import Path

import pytest
from scipy.special import expit, softmax

from redherring import load_classifier, load_detector
from redherring.deployment.stored_classifier import load_stored_classifier
from redherring.models.hub import fingerprint_model
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run

LABELS = ("insult", "toxic", "threat")


@pytest.fixture
def single_label_model(checkpoint):
    return checkpoint("bert", classes=LABELS)


@pytest.fixture
def multi_label_model(single_label_model):
    directory = Path(shutil.copytree(single_label_model, "model"))
    config = read_json(directory / "config.json")
    write_json(directory / "config.json", config | {"problem_type": "multi_label_classification"})
    return directory


def test_selected_label_is_audited_verified_and_reloaded(
    tiny_cli, cli, multi_label_model, single_label_model
):
    arguments = ["attack", "classifier.checkpoint=model", "detector=rsv", "n=4", "guard=null"]
    status, output = tiny_cli(*arguments)
    assert status == 1
    assert "insult, toxic, threat" in output
    status, output = tiny_cli(*arguments, "classifier.label=toxic", "hydra.run.dir=run")
    assert status == 0, output

    records = Run.load(Path("run")).examples
    texts = [record.edited.text for record in records]
    scores = expit(load_classifier(single_label_model)(texts)[:, 1])
    assert [record.after.pred for record in records] == (scores > 0.5).tolist()
    assert cli("verify", "run")[0] == 0
    stored_scores = pytest.approx([record.after.score for record in records], abs=1e-3)
    assert [verdict.score for verdict in load_detector("run")(texts)] == stored_scores


def test_run_stored_without_a_label_keeps_its_softmax(multi_label_model, single_label_model):
    stored = {"checkpoint": "model", "fingerprint": fingerprint_model(multi_label_model)}
    stored |= {"classes": list(LABELS), "unknown_token": "[UNK]"}
    classifier, texts = load_stored_classifier(stored, None, [], Path("run")), ["a good film"]
    assert classifier.classes == LABELS
    expected = softmax(load_classifier(single_label_model)(texts))
    assert softmax(classifier(texts)) == pytest.approx(expected)
