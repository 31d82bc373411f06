"""Any Hugging Face classifier gives the logits that transformers gives for each text alone."""

import numpy as np
import pytest
import torch
import transformers as hf
from scipy.special import expit, softmax

from redherring import RedHerringError, load_classifier
from redherring.core.types import join_pair
from redherring.models import weights
from redherring.models.backends import attention
from redherring.models.backends.packed_t5 import PackedT5
from redherring.models.classifier import ReferenceClassifier
from tests.support import awkward, tiny

SHORT = ["dull", "a fine cast", "a dull [SEP] cast", "a fine [PAD]", "[SEP] a dull plot", "a b c d"]
TEXTS = [example.text for example in tiny.DEMO.eval[:24]] + SHORT + [awkward.OVERLONG]
PAIRS = [("a fine cast", "but a slow plot"), ("ok", awkward.OVERLONG)]
LIMIT = tiny.WINDOW - 2
ENCODER = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
DECODER = ENCODER | {"num_key_value_heads": 2}
GPT = {"n_embd": 32, "n_head": 2}
ARCHITECTURES = {
    "albert": ("albert", ENCODER | {"embedding_size": 16}),
    "bert": ("bert", ENCODER),
    "camembert": ("camembert", ENCODER),
    "convbert": ("convbert", ENCODER | {"embedding_size": 32}),
    "deberta": ("deberta", ENCODER | {"relative_attention": True, "pooler_hidden_size": 32}),
    "deberta-v2": ("deberta-v2", ENCODER | {"relative_attention": True, "pooler_hidden_size": 32}),
    "distilbert": ("distilbert", {"dim": 32, "n_heads": 2, "hidden_dim": 64}),
    "electra": ("electra", ENCODER | {"embedding_size": 16}),
    "fnet": ("fnet", {"hidden_size": 32, "intermediate_size": 64}),
    "modernbert": ("modernbert", ENCODER | {"classifier_pooling": "mean", "local_attention": 8}),
    "mpnet": ("mpnet", ENCODER),
    "roberta": ("roberta", ENCODER),
    "xlm-roberta": ("xlm-roberta", ENCODER),
    "xlnet": ("xlnet", {"d_model": 32, "n_head": 2, "d_inner": 64, "d_head": 16}),
    "bart": ("bart", {"d_model": 32, "decoder_layers": 1, "encoder_ffn_dim": 64, "init_std": 0.3}),
    "t5": ("t5", {"d_model": 32, "d_kv": 16, "d_ff": 64, "decoder_start_token_id": 1}),
    "gpt2 without a padding id": ("gpt2", GPT | {"pad_token_id": None}),
    "gpt2 with another padding id": ("gpt2", GPT | {"pad_token_id": 4}),
    "llama": ("llama", DECODER),
    "qwen2": ("qwen2", DECODER | {"pad_token_id": 2}),
}
NEED_TRANSFORMERS_5 = {
    "deberta": "transformers 4 imports torch.jit.script, which PyTorch has removed",
    "deberta-v2": "transformers 4 imports torch.jit.script, which PyTorch has removed",
    "fnet": "transformers 4 rejects the attention mask that the test tokenizer returns",
}


def save_model(directory, model_type, settings, dtype=torch.float32):
    tokenizer = tiny.create_tokenizer(
        types=model_type in ("bert", "albert", "electra"), limit=LIMIT
    )
    shared = {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "initializer_range": 0.3}
    shared |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(model_type, **shared | settings)
    model = hf.AutoModelForSequenceClassification.from_config(config).eval()
    model.to(dtype).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model.float()


@torch.no_grad()
def compute_alone(model, directory, texts):
    tokenizer = hf.AutoTokenizer.from_pretrained(directory)
    rows = (tokenizer([t], truncation=True, max_length=LIMIT, return_tensors="pt") for t in texts)
    return torch.cat([model(**row).logits for row in rows]).numpy()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_mixed_length_batch_matches_transformers_on_each_text_alone(name, tmp_path):
    if hf.__version__ < "5" and name in NEED_TRANSFORMERS_5:
        pytest.skip(NEED_TRANSFORMERS_5[name])
    expected = compute_alone(save_model(tmp_path, *ARCHITECTURES[name]), tmp_path, TEXTS + PAIRS)
    classifier = load_classifier(tmp_path)
    assert np.ptp(expected, axis=0).min() > 0.01
    for model in (classifier, ReferenceClassifier(classifier)):
        assert np.abs(model(TEXTS + PAIRS) - expected).max() < 1e-4


@pytest.mark.parametrize("name", ["electra", "xlnet", "bart", "gpt2 without a padding id", "llama"])
def test_features_and_shifts_depend_on_the_whole_text_and_not_on_the_batch(name, tmp_path):
    save_model(tmp_path, *ARCHITECTURES[name])
    classifier = load_classifier(tmp_path)
    reference, texts = ReferenceClassifier(classifier), ["a fine cast", "a fine plot", *TEXTS[:6]]
    features = classifier.compute_features(texts)
    assert np.abs(features[0] - features[1]).max() > 1e-3
    assert np.abs(features - reference.compute_features(texts)).max() < 1e-4
    shift = np.random.default_rng(0).normal(0, 0.1, classifier.embedding_size)
    assert (
        np.abs(
            classifier.classify_shifted(texts, shift) - reference.classify_shifted(texts, shift)
        ).max()
        < 1e-4
    )
    gradients = classifier.compute_shift_gradients(
        texts, np.zeros((len(texts), len(shift))), [0] * 8
    )
    assert np.abs(gradients).max(axis=1).min() > 0


@pytest.mark.parametrize(
    ("names", "label", "index"),
    [(("insult", "toxic", "threat"), "toxic", 1), (("a", "b"), 0, 0), (("toxic",), None, 0)],
)
def test_one_label_is_read_through_a_sigmoid(names, label, index, tmp_path):
    problem_type = "multi_label_classification" if len(names) > 1 else None
    head = {"id2label": dict(enumerate(names)), "problem_type": problem_type}
    expected = expit(compute_alone(save_model(tmp_path, "bert", ENCODER | head), tmp_path, TEXTS))
    classifier = load_classifier(tmp_path, label=label)
    assert classifier.classes == (f"not {names[index]}", names[index])
    for model in (classifier, ReferenceClassifier(classifier)):
        assert softmax(model(TEXTS), axis=1)[:, 1] == pytest.approx(expected[:, index], abs=1e-4)


@pytest.mark.parametrize(
    ("problem_type", "label", "message"),
    [
        ("multi_label_classification", None, r"classifier\.label.*insult, toxic"),
        ("multi_label_classification", "toxik", "Did you mean 'toxic'"),
        (None, "toxic", "mutually exclusive"),
        ("regression", None, "not class logits"),
    ],
)
def test_head_that_cannot_be_read_as_asked_is_refused(problem_type, label, message, tmp_path):
    head = {"id2label": {0: "insult", 1: "toxic"}, "problem_type": problem_type}
    save_model(tmp_path, "bert", ENCODER | head)
    with pytest.raises(RedHerringError, match=message):
        load_classifier(tmp_path, label=label)


def test_labels_of_one_model_do_not_share_cached_results(tmp_path):
    save_model(tmp_path, "bert", ENCODER | {"problem_type": "multi_label_classification"})
    assert len({load_classifier(tmp_path, label=label).fingerprint for label in (0, 1)}) == 2


def test_pair_is_truncated_if_either_sentence_overflows(checkpoint):
    is_truncated = load_classifier(checkpoint()).is_truncated
    assert is_truncated(join_pair(awkward.OVERLONG, "dull"))
    assert is_truncated(join_pair("dull", awkward.OVERLONG))
    assert not is_truncated(join_pair("a fine cast", "dull"))


@pytest.mark.parametrize("name", ["llama", "bert", "bart"])
def test_large_bf16_checkpoint_keeps_its_dtype_and_gives_fp32_logits(
    name, tmp_path, monkeypatch, with_bf16
):
    save_model(tmp_path, *ARCHITECTURES[name], dtype=torch.bfloat16)
    expected = load_classifier(tmp_path)(TEXTS)
    monkeypatch.setattr(weights, "LARGE_CHECKPOINT_BYTES", 0)
    classifier = load_classifier(tmp_path)
    assert np.abs(classifier(TEXTS) - expected).max() < 1e-4
    assert 0 < np.abs(classifier.convert_precision("bf16")(TEXTS) - expected).mean() < 0.2
    parameters = classifier.base_backend.model.named_parameters()
    matrices = [weight for name, weight in parameters if weight.ndim == 2 and "embed" not in name]
    assert sum(weight.dtype != torch.bfloat16 for weight in matrices) <= 1 < len(matrices)


@pytest.mark.parametrize("spans", [attention.Spans, attention.PaddedSpans])
def test_gated_t5_with_untied_output_weights_matches_transformers(spans, tmp_path, monkeypatch):
    monkeypatch.setattr(attention, "create_spans", spans)
    tokenizer = tiny.create_tokenizer(limit=200)
    settings = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 3}
    settings |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    labels = {"id2label": dict(enumerate(tiny.SENTIMENTS)), "label_prefix": ""}
    config = hf.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=1, **settings, **labels)
    hf.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    classifier = load_classifier(tmp_path)
    assert isinstance(classifier._backend, PackedT5)
    assert np.abs(classifier(TEXTS) - ReferenceClassifier(classifier)(TEXTS)).max() < 1e-4
