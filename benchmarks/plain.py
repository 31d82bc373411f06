"""RedHerring written plainly: one text, and one call to transformers, at a time."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoModelForMaskedLM, AutoTokenizer

from redherring.core.types import Classifier, Detector, MaskQuery
from redherring.models.classifier import ReferenceClassifier, TransformerClassifier

type Infill = Callable[[Sequence[MaskQuery]], list[list[str]]]


def search_red_herring(
    text: str,
    label: int,
    classifier: Classifier,
    detect: Detector,
    infill: Infill,
    candidates: int = 10,
    budget: float = np.inf,
) -> str:
    def compute_true_probability(text: str) -> float:
        return softmax(classifier([text])[0].astype(float))[label]

    def is_correct(text: str) -> bool:
        return classifier([text])[0].argmax() == label

    if is_correct(text) and detect([text])[0].flagged:
        return text
    words = re.findall(r"\S+\s*", text)
    deletions = ["".join(words[:i] + words[i + 1 :]) for i in range(len(words))]
    for index in sorted(range(len(words)), key=lambda i: compute_true_probability(deletions[i])):
        left, right = "".join(words[:index]), "".join(words[index:])
        kept, highest = None, -np.inf
        for filler in infill([MaskQuery(left, right, candidates)])[0]:
            candidate = f"{left}{filler} {right}"
            if not is_correct(candidate):
                continue
            if (budget := budget - 1) < 0:
                return "".join(words)
            flagged, score = detect([candidate])[0]
            if flagged:
                return candidate
            if score > highest + 1e-4:
                kept, highest = filler, score
        if kept:
            words[index] = f"{kept} {words[index]}"
    return "".join(words)


class OneAtATime(ReferenceClassifier):
    """Without batches or a cache."""

    def __init__(self, classifier: TransformerClassifier, is_padded: bool) -> None:
        super().__init__(classifier, cache_size=0)
        self.padding = "max_length" if is_padded else False

    def tokenize_text(self, text: str, **options: object) -> Mapping[str, torch.Tensor]:
        return super().tokenize_text(text, padding=self.padding, **options)


def load_infill(directory: Path, device: torch.device) -> Infill:
    tokenizer = AutoTokenizer.from_pretrained(directory)
    model = AutoModelForMaskedLM.from_pretrained(directory).eval().to(device)

    @torch.inference_mode()
    def infill(queries: Sequence[MaskQuery]) -> list[list[str]]:
        [(left, right, top)] = queries
        inputs = tokenizer(f"{left}{tokenizer.mask_token} {right}", return_tensors="pt").to(device)
        [scores] = model(**inputs).logits[inputs["input_ids"] == tokenizer.mask_token_id]
        tokens = tokenizer.convert_ids_to_tokens(scores.topk(50 * top).indices.tolist())
        return [[token for token in tokens if token.isalpha()][:top]]

    return infill
