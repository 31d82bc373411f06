import shutil

import huggingface_hub
import pytest
from transformers import AutoConfig, pipeline

from redherring import RedHerringError
from redherring.detectors.huggingface import HuggingFaceDetector
from tests.support import awkward, tiny
from tests.support.stubs import create_linear_classifier

TEXTS = [*(example.text for example in tiny.DEMO.eval[:8]), awkward.OVERLONG]
LABELS = ("insult", "threat", "spam")
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def compute_pipeline_scores(checkpoint, texts):
    outputs = pipeline("text-classification", str(checkpoint))(texts, top_k=None, truncation=True)
    return [{entry["label"]: entry["score"] for entry in output} for output in outputs]


def detect_texts(texts, **settings):
    return HuggingFaceDetector(**settings).load({}, create_linear_classifier({}), 0)(texts)


@pytest.mark.parametrize(
    ("classes", "problem_type", "label", "compute_score"),
    [
        (LABELS, None, "threat", lambda row: row["threat"]),
        (LABELS, None, [0, "spam"], lambda row: row["insult"] + row["spam"]),
        (LABELS, "multi_label_classification", 1, lambda row: row["threat"]),
        (LABELS, "multi_label_classification", LABELS, lambda row: max(row.values())),
        (("spam",), None, None, lambda row: row["spam"]),
    ],
)
def test_scores_equal_the_pipeline(classes, problem_type, label, compute_score, checkpoint):
    directory = shutil.copytree(checkpoint("bert", classes=classes), "model")
    AutoConfig.from_pretrained(directory, problem_type=problem_type).save_pretrained(directory)
    expected = list(map(compute_score, compute_pipeline_scores(directory, TEXTS)))
    verdicts = detect_texts(TEXTS, checkpoint=directory, label=label, threshold=0.4)
    assert [verdict.score for verdict in verdicts] == pytest.approx(expected, abs=1e-5)
    assert [verdict.flagged for verdict in verdicts] == [score > 0.4 for score in expected]


def test_max_length_sets_the_window(checkpoint):
    settings = {"checkpoint": checkpoint(), "label": 0, "max_length": 10}
    text = "the film is good " * 5
    window = HuggingFaceDetector(**settings).get_window(text, "cpu")
    assert text[: window.stop].split() == text.split()[:8]
    whole, cut = detect_texts([text, text[: window.stop]], **settings)
    assert whole == cut


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Set detector.label to the label to flag: negative, positive"),
        ({"label": "negativ"}, "Did you mean 'negative'"),
        ({"label": [0, 1]}, "would flag every text"),
        ({"label": 0, "threshold": 50}, "detector.threshold must be a number from 0 to 1"),
        ({"label": 0, "revision": "v1"}, "applies to a hub id"),
        ({"label": 0, "fingerprint": "0" * 24}, "is not the one with fingerprint"),
    ],
)
def test_invalid_settings_are_refused(settings, message, checkpoint):
    with pytest.raises(RedHerringError, match=message):
        detect_texts(TEXTS, checkpoint=checkpoint(), **settings)


def test_revision_selects_a_snapshot_and_is_pinned_to_its_commit(checkpoint, tmp_path, monkeypatch):
    repository = tmp_path / "models--owner--model"
    for branch, commit, family in (("main", "f" * 40, "bert"), ("v1", COMMIT, "distilbert")):
        shutil.copytree(checkpoint(family), repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / branch).write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    pinned = HuggingFaceDetector(checkpoint="owner/model", revision="v1").get_pinned_settings()
    assert (pinned["checkpoint"], pinned["revision"]) == ("owner/model", COMMIT)
    expected = detect_texts(TEXTS, checkpoint=checkpoint("distilbert"), label=0)
    assert detect_texts(TEXTS, **pinned, label=0) == expected
    assert detect_texts(TEXTS, checkpoint="owner/model", label=0) != expected


@pytest.mark.real
def test_toxic_bert_equals_the_pipeline():
    texts = ["You are an idiot.", "Thanks for the quick reply!", "this damn printer [SEP] again"]
    detector = HuggingFaceDetector(checkpoint="unitary/toxic-bert", label="toxic")
    expected = [row["toxic"] for row in compute_pipeline_scores(detector.model_directory, texts)]
    assert detector.load_scorer("cpu")(texts).tolist() == pytest.approx(expected, abs=1e-5)
