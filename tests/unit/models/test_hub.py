"""Loading checkpoints: old layouts, adapters, unused weights and hub errors."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

from redherring import RedHerringError, load_classifier
from redherring.models import hub
from redherring.storage.files import read_json, write_json
from tests.support import tiny

TEXTS = [example.text for example in tiny.DEMO.train]
VOCABULARY_SIZE = 400


def save_legacy_bin(state_dict, directory):
    torch.save(state_dict, directory / "pytorch_model.bin", _use_new_zipfile_serialization=False)


def save_legacy_tokenizer(directory, family):
    """Writes the files of a slow tokenizer, as transformers 3.0 did: no tokenizer.json."""
    if family == "albert":
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map(str.lower, TEXTS),
            model_prefix=directory / "spiece",
            vocab_size=VOCABULARY_SIZE,
            control_symbols=["[CLS]", "[SEP]", "[MASK]"],
            **{"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1, "minloglevel": 2},
        )
        (directory / "spiece.vocab").unlink()
    else:
        is_roberta = family == "roberta"
        tokenizer = ByteLevelBPETokenizer() if is_roberta else BertWordPieceTokenizer()
        options = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]}
        tokenizer.train_from_iterator(
            TEXTS, VOCABULARY_SIZE, show_progress=False, **(options if is_roberta else {})
        )
        tokenizer.save_model(str(directory))
        mask = {"content": "<mask>", "single_word": False, "lstrip": True, "normalized": True}
        special_tokens = {"mask_token": mask if is_roberta else "[MASK]"}
        write_json(directory / "special_tokens_map.json", special_tokens)
    settings = {"model_max_length": tiny.WINDOW - 2, "full_tokenizer_file": None}
    write_json(directory / "tokenizer_config.json", settings)


def save_legacy_checkpoint(directory, family):
    """Saves a classifier in the layout of mid-2020, and returns the model."""
    directory.mkdir(parents=True)
    save_legacy_tokenizer(directory, family)
    config = tiny.create_config(family, VOCABULARY_SIZE, ("LABEL_0", "LABEL_1"))
    config.pad_token_id = int(family == "roberta")
    torch.manual_seed(0)
    model = hf.AutoModelForSequenceClassification.from_config(config).eval()
    settings = config.to_diff_dict() | {"architectures": [type(model).__name__]}
    for key in ("id2label", "label2id", "transformers_version", "dtype"):
        settings.pop(key, None)
    write_json(directory / "config.json", settings | {"finetuning_task": "glue:sst2"})
    state_dict = model.state_dict()
    if family == "roberta":
        state_dict["roberta.pooler.dense.weight"] = torch.ones(32, 32)
    state_dict[f"{family}.embeddings.position_ids"] = torch.arange(tiny.WINDOW).expand(1, -1)
    save_legacy_bin(state_dict, directory)
    (directory / "training_args.bin").write_bytes(b"never read")
    return model


@pytest.mark.parametrize("family", tiny.ENCODERS)
def test_legacy_checkpoint_gives_its_original_logits(tmp_path, family):
    model = save_legacy_checkpoint(tmp_path / family, family)
    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path / family)
    texts = ["A good film.", "The plot was thin and the cast was worse."]
    with torch.no_grad():
        expected = [model(tokenizer(t, return_tensors="pt").input_ids).logits[0] for t in texts]
    assert tokenizer.unk_token_id not in tokenizer(texts[1]).input_ids
    assert np.allclose(load_classifier(tmp_path / family)(texts), torch.stack(expected), atol=1e-4)


def test_legacy_weights_keep_ties_strides_and_dtypes(mask_model, tmp_path):
    directory = shutil.copytree(mask_model, tmp_path / "model")
    model = hf.AutoModelForMaskedLM.from_pretrained(directory).half()
    state_dict = model.state_dict(keep_vars=True)  # parameters, with a tied decoder
    name = "bert.encoder.layer.0.intermediate.dense.weight"
    state_dict[name] = state_dict[name].detach().T.contiguous().T
    save_legacy_bin(state_dict, directory)
    (directory / "model.safetensors").unlink()
    loaded, missing = hub.load_model(hf.AutoModelForMaskedLM, directory, dtype=torch.float16)
    assert missing == []
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_legacy_weights_with_other_objects_are_refused(tmp_path):
    class MarkerWriter:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "marker"),)

    save_legacy_checkpoint(tmp_path / "model", "bert")
    save_legacy_bin({"weight": MarkerWriter()}, tmp_path / "model")
    with pytest.raises(RedHerringError, match=r"Cannot load .*\.mkdir, not to tensors") as error:
        load_classifier(tmp_path / "model")
    assert isinstance(error.value.__cause__, pickle.UnpicklingError)
    assert not (tmp_path / "marker").exists()


def test_truncated_legacy_weights_are_refused(tmp_path):
    save_legacy_checkpoint(tmp_path / "model", "bert")
    path = tmp_path / "model/pytorch_model.bin"
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(RedHerringError, match="weights file is truncated"):
        load_classifier(tmp_path / "model")


@pytest.mark.parametrize("has_base_weights", [False, True])
def test_adapter_error_says_how_to_merge(checkpoint, tmp_path, has_base_weights):
    if has_base_weights:
        shutil.copytree(checkpoint(), tmp_path, dirs_exist_ok=True)
    write_json(tmp_path / "adapter_config.json", {"peft_type": "LORA"})
    with pytest.raises(RedHerringError, match=r"adapter.*merge_and_unload.*classifier\.checkpoint"):
        load_classifier(tmp_path)


def copy_with_extra_weight(model_directory, name):
    directory = Path(shutil.copytree(model_directory, "model"))
    weights = load_file(Path(model_directory, "model.safetensors")) | {name: torch.ones(4, 4)}
    save_file(weights, directory / "model.safetensors", {"format": "pt"})
    return directory


@pytest.mark.parametrize(
    "name",
    [
        "bert.encoder.layer.0.attention.self.distance_embedding.weight",
        "bert.encoder.layer.1.attention.self.query.lora_A.default.weight",
        "bert.encoder.layer.2.output.dense.weight",
        "pre_classifier.weight",
    ],
)
def test_unused_weight_that_affects_the_output_is_refused(checkpoint, name):
    with pytest.raises(RedHerringError, match=f"does not use 1 weights .* {name}"):
        load_classifier(copy_with_extra_weight(checkpoint("bert"), name))


@pytest.mark.parametrize(
    "name", ["roberta.pooler.dense.weight", "lm_head.dense.weight", "loss_fct.weight"]
)
def test_leftover_weight_is_ignored(checkpoint, name):
    classifier = load_classifier(copy_with_extra_weight(checkpoint("roberta"), name))
    assert np.array_equal(classifier(TEXTS[:2]), load_classifier(checkpoint("roberta"))(TEXTS[:2]))


@pytest.mark.parametrize(
    ("auto_class", "settings"),
    [
        (hf.AutoModel, {"num_hidden_layers": 1}),
        (hf.AutoModelForSequenceClassification, {"ignore_mismatched_sizes": True}),
    ],
)
def test_discarded_head_may_be_unused_but_encoder_weights_may_not(checkpoint, auto_class, settings):
    directory = copy_with_extra_weight(checkpoint("bert"), "qa_outputs.weight")
    assert hub.load_model(auto_class, directory, **settings)[1] == []
    shutil.rmtree(directory)
    directory = copy_with_extra_weight(checkpoint("bert"), "bert.encoder.layer.0.adapter.weight")
    with pytest.raises(RedHerringError, match="does not use 1 weights"):
        hub.load_model(auto_class, directory, **settings)


@pytest.mark.parametrize("has_vocabulary", [False, True])
def test_tokenizer_without_offsets_error_names_the_callable_route(checkpoint, has_vocabulary):
    directory = Path(shutil.copytree(checkpoint("bert"), "model"))
    vocabulary = read_json(directory / "tokenizer.json")["model"]["vocab"]
    (directory / "tokenizer.json").unlink()
    if has_vocabulary:
        (directory / "vocab.txt").write_text("\n".join(vocabulary))
    tokenizer_class = "ProphetNetTokenizer" if has_vocabulary else "CanineTokenizer"
    write_json(directory / "tokenizer_config.json", {"tokenizer_class": tokenizer_class})
    with pytest.raises(RedHerringError, match=r"(no fast tokenizer|offsets).*classifier=custom"):
        load_classifier(directory)
