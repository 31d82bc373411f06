"""A tiny random causal language model with a chat template, and the plain way to score it."""

import numpy as np
import torch
import transformers as hf

from tests.support import tiny

CHAT_TEMPLATE = (
    "{% for message in messages %}[CLS] {{ message.content | trim }} [SEP]{% endfor %}"
    "{% if add_generation_prompt %} [MASK] {% endif %}"
)
PROMPT = "is this film good ? {text} what do you think ?"
ANSWERS = {"positive_answers": ["negative"], "negative_answers": ["positive", "good"]}


def save_decoder(directory, family="llama", **settings):
    tokenizer = tiny.create_tokenizer(limit=128)
    tokenizer.chat_template = CHAT_TEMPLATE
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"num_key_value_heads": 1, "intermediate_size": 64, "max_position_embeddings": 128}
    config = hf.AutoConfig.for_model(family, vocab_size=len(tokenizer), **sizes, **settings)
    model = hf.AutoModelForCausalLM.from_config(config)
    rng = np.random.RandomState(0)  # its stream is frozen, which the golden outputs need
    for name, weight in sorted(model.named_parameters()):
        weight.data[:] = torch.from_numpy(rng.normal("orm.weight" in name, 0.3, weight.shape))
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)


@torch.inference_mode()
def score_with_plain_loop(checkpoint, texts, prompt, positive_answers, negative_answers):
    """Run transformers on the whole chat of each text."""
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoint)
    model = hf.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    positive_ids, negative_ids = (
        [tokenizer.encode(answer, add_special_tokens=False)[0] for answer in answers]
        for answers in (positive_answers, negative_answers)
    )
    scores = []
    for text in texts:
        messages = [{"role": "user", "content": prompt.replace("{text}", text)}]
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
        distribution = model(**inputs).logits[0, -1].double().softmax(0)
        positive, negative = distribution[positive_ids].sum(), distribution[negative_ids].sum()
        scores.append(float(positive / (positive + negative)))
    return scores
