import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf

from redherring import RedHerringError, load_classifier
from redherring.core.types import join_pair
from redherring.models.backends import attention, linear
from redherring.models.classifier import ReferenceClassifier
from redherring.storage.files import read_json, write_json
from tests.support import awkward, tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:40]] + awkward.TEXTS
PAIRS = [("a fine cast", "but a slow plot"), (awkward.OVERLONG, "dull"), ("ok", awkward.OVERLONG)]


def compute_plain_logits(directory, texts, limit):
    model = hf.AutoModelForSequenceClassification.from_pretrained(directory).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained(directory)
    rows = (tokenizer([t], truncation=True, max_length=limit, return_tensors="pt") for t in texts)
    with torch.no_grad():
        return torch.cat([model(**row).logits for row in rows]).numpy()


@pytest.mark.parametrize("family", [*tiny.ENCODERS, "electra", "gpt2"])
@pytest.mark.parametrize("onednn", [True, False])
def test_logits_are_those_of_transformers(checkpoint, family, onednn, monkeypatch):
    if onednn and not torch.cpu._is_avx2_supported():
        pytest.skip("oneDNN's packed products are for x86")
    monkeypatch.setattr(linear, "prefers_onednn", lambda *_: onednn)
    limit = tiny.WINDOW - 2 if family == "roberta" else tiny.WINDOW
    expected = compute_plain_logits(checkpoint(family), TEXTS + PAIRS, limit)
    classifier = load_classifier(checkpoint(family), device="cpu" if onednn else "auto")
    assert np.abs(classifier(TEXTS + PAIRS) - expected).max() < 1e-4


def test_heads_of_an_odd_width_give_the_same_logits(tmp_path):
    """A GPU's kernel for packed rows refuses them."""
    directory = tiny.save_classifier(tmp_path / "model", "bert")
    write_json(
        directory / "config.json",
        read_json(directory / "config.json") | {"num_attention_heads": 16},
    )
    classifier = load_classifier(directory)
    assert np.abs(classifier(TEXTS) - ReferenceClassifier(classifier)(TEXTS)).max() < 1e-4


def test_t5_logits_are_the_label_words_at_the_first_step(checkpoint):
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(checkpoint("t5")).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoint("t5"))
    inputs = tokenizer(["so " + text for text in TEXTS[:8]], padding=True, return_tensors="pt")
    options = {"max_new_tokens": 1, "output_logits": True, "return_dict_in_generate": True}
    [first] = model.generate(**inputs, **options).logits
    expected = first[:, tokenizer.convert_tokens_to_ids(list(tiny.SENTIMENTS))].numpy()
    assert np.abs(load_classifier(checkpoint("t5"))(TEXTS[:8]) - expected).max() < 1e-4


@pytest.mark.parametrize("spans", [attention.Spans, attention.PaddedSpans])
@pytest.mark.parametrize("family", [*tiny.ENCODERS, "t5"])
def test_shifts_and_features_agree_on_both_paths(checkpoint, family, spans, monkeypatch):
    monkeypatch.setattr(attention, "create_spans", spans)
    classifier = load_classifier(checkpoint(family))
    shift = np.random.default_rng(0).normal(0, 0.1, classifier.embedding_size)
    shifted = classifier.classify_shifted(TEXTS, shift)
    assert (
        np.abs(shifted - ReferenceClassifier(classifier).classify_shifted(TEXTS, shift)).max()
        < 1e-4
    )
    assert np.abs(shifted - classifier(TEXTS)).max() > 1e-2
    assert (
        np.abs(
            classifier.compute_features(TEXTS)
            - ReferenceClassifier(classifier).compute_features(TEXTS)
        ).max()
        < 1e-4
    )


def test_texts_with_the_same_tokens_run_once(checkpoint):
    classifier = load_classifier(checkpoint())
    classifier(["A fine cast", "a  fine CAST", awkward.OVERLONG, awkward.OVERLONG + " more"])
    classifier(["a fine cast"])
    assert classifier.computed_row_count == 2
    assert classifier([]).shape == (0, 2)


@pytest.mark.parametrize("family", ["bert", "roberta", "t5"])
def test_window_ends_at_the_truncation_offset(checkpoint, family):
    classifier = load_classifier(checkpoint(family, limit=None))
    for text in ("good film " * 400, join_pair("a premise", "good film " * 400)):
        end = classifier.get_window(text).stop
        whole, cut, shorter = classifier([text, text[:end], text[: end - 5]])
        assert np.array_equal(whole, cut)
        assert not np.array_equal(whole, shorter)
    assert classifier.get_window(join_pair("abc", "short")) == range(4, 9)


def test_model_without_a_trained_head_is_refused(mask_model):
    with pytest.raises(RedHerringError, match=r"classifier\.base"):
        load_classifier(mask_model)


def test_bin_weights_load_but_never_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    directory = tiny.save_classifier(tmp_path / "model", "bert")
    expected = load_classifier(directory)(TEXTS[:3])
    weights = hf.AutoModelForSequenceClassification.from_pretrained(directory).state_dict()
    torch.save(weights, directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    assert np.allclose(load_classifier(directory)(TEXTS[:3]), expected)
    (directory / "pytorch_model.bin").write_bytes(pickle.dumps(Payload(), protocol=2))
    with pytest.raises(RedHerringError, match="Cannot load"):
        load_classifier(directory)
    assert not (tmp_path / "ran").exists()


def test_remote_model_code_never_runs(tmp_path):
    directory = tiny.save_classifier(tmp_path / "model", "bert")
    (directory / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    config = read_json(directory / "config.json") | {"model_type": "own", "auto_map": auto_map}
    write_json(directory / "config.json", config)
    with pytest.raises(RedHerringError, match="Cannot load"):
        load_classifier(directory)
    assert not (tmp_path / "ran").exists()
