"""The user code of the stored runs. Its outputs must never change."""


def compute_vowel_logits(texts):
    return [[0, (text.count("e") - text.count("o")) / 2 + 0.25] for text in texts]


def compute_vowel_probabilities(texts):
    odds = [2**logit for _, logit in compute_vowel_logits(texts)]
    return [[1 / (1 + value), value / (1 + value)] for value in odds]


def score_text_length(texts):
    return [len(text) % 10 / 10 for text in texts]
