"""Tiny random models of every family, with tokenizers built from the demo reviews."""

import math
from collections import Counter

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from redherring.constraints.addition_scorer import Coefficients, Regression, compute_features
from redherring.core.edits import split_lowercase_words
from redherring.data.named import NamedData
from redherring.models.addition_encoder import AdditionEncoder

DEMO = NamedData("demo").load()
SENTIMENTS = ("negative", "positive")
WINDOW = 64
ENCODERS = ("distilbert", "bert", "roberta", "albert")
_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "max_position_embeddings": WINDOW,
}


def create_tokenizer(types=False, limit=WINDOW):
    counts = Counter(word for example in DEMO.train for word in split_lowercase_words(example.text))
    words = [word for word, _ in counts.most_common(900) if word.isalpha()]
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *SENTIMENTS, *".,![]", *words]
    tokens = dict.fromkeys([*tokens, *letters, *(f"##{letter}" for letter in letters)])
    backend = Tokenizer(models.WordPiece({t: i for i, t in enumerate(tokens)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    names = ["input_ids", "attention_mask", *(["token_type_ids"] if types else [])]
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=names,
        **{f"{role}_token": f"[{role.upper()}]" for role in ("cls", "pad", "sep", "unk", "mask")},
        **({"model_max_length": limit} if limit else {}),
    )


def create_config(family, vocabulary, classes):
    shared = {
        "vocab_size": vocabulary,
        "pad_token_id": 1,
        "id2label": dict(enumerate(classes)),
        "initializer_range": 0.3,  # large, so that every word moves the logits
    }
    if family == "distilbert":
        sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64}
        return hf.DistilBertConfig(max_position_embeddings=WINDOW, **sizes, **shared)
    if family == "t5":
        sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
        return hf.T5Config(decoder_start_token_id=1, label_prefix="so ", **sizes, **shared)
    if family == "gpt2":
        sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": WINDOW}
        return hf.GPT2Config(**sizes, **{**shared, "pad_token_id": None})
    narrow = {"embedding_size": 16} if family in ("albert", "electra") else {}
    return hf.AutoConfig.for_model(family, **_SIZES, **narrow, **shared)


def save_classifier(directory, family, classes=SENTIMENTS, limit=WINDOW, seed=0):
    tokenizer = create_tokenizer(types=family in ("bert", "albert", "electra"), limit=limit)
    torch.manual_seed(seed)
    auto = hf.AutoModelForSeq2SeqLM if family == "t5" else hf.AutoModelForSequenceClassification
    model = auto.from_config(create_config(family, len(tokenizer), classes)).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if name.endswith("bias"):
                weight.normal_(0, 0.1)
        _center_logits(model, family, tokenizer)
    return _save_model(directory, model, tokenizer)


def save_mask_model(directory):
    tokenizer = create_tokenizer()
    torch.manual_seed(0)
    return _save_model(
        directory, hf.BertForMaskedLM(create_config("bert", len(tokenizer), SENTIMENTS)), tokenizer
    )


def save_guard_model(directory):
    """Return the settings of a meaning guard that gives every addition a high probability."""
    tokenizer = create_tokenizer()
    model = hf.RobertaForMaskedLM(create_config("roberta", len(tokenizer), SENTIMENTS))
    rng = np.random.RandomState(0)  # its stream is frozen, which the golden outputs need
    for name, weight in sorted(model.named_parameters()):
        weight.data[:] = torch.from_numpy(rng.normal("orm.weight" in name, 0.3, weight.shape))
    model_directory = _save_model(directory / "model", model, tokenizer)
    encoder = AdditionEncoder(model_directory, layer=1, device="cpu")
    features = compute_features(encoder, [(encoder.encode_position("a cast", 2), "fine")], "fp32")
    prior_count, context_count = (block.shape[1] for block in features)
    prior, full = (
        Regression(weights=[0.01 * math.sin(index) for index in range(count)], bias=3.0)
        for count in (prior_count, prior_count + context_count)
    )
    coefficients = Coefficients(model_checksum=encoder.checksum, layer=1, prior=prior, full=full)
    (path := directory / "coefficients.json").write_text(coefficients.model_dump_json())
    return {"model": str(model_directory), "coefficients": str(path)}


def _center_logits(model, family, tokenizer):
    """A random model gives nearly every text the same class, and no attack could flip that."""
    if family == "gpt2":
        return
    prefix = "so " if family == "t5" else ""
    batch = tokenizer([prefix + e.text for e in DEMO.train[:64]], padding=True, return_tensors="pt")
    if family == "t5":
        start = torch.ones(64, 1, dtype=torch.long)
        outputs = model(**batch, decoder_input_ids=start, output_hidden_states=True)
        typical = torch.nn.functional.normalize(outputs.decoder_hidden_states[-1].mean(0))[0]
        for token in tokenizer.convert_tokens_to_ids(list(SENTIMENTS)):
            row = model.lm_head.weight[token]
            row -= (row @ typical) * typical
    else:
        head = getattr(model.classifier, "out_proj", model.classifier)
        head.bias -= model(**batch).logits.median(0).values


def _save_model(directory, model, tokenizer):
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory
