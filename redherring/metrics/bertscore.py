"""BERTScore, computed by the bert-score package with a model and tokenizer loaded here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from redherring.core.errors import require
from redherring.models import hardware, hub
from redherring.models.backends.linear import copy_with_fast_linears
from redherring.models.tokens import get_token_limit


@dataclass(frozen=True)
class BertScore:
    algorithm_version = 1

    model: str = "FacebookAI/roberta-large"
    layer: int = 17
    """bert-score's default for roberta-large."""
    device: str = "auto"
    precision: str = "fp32"

    def get_cache_fields(self) -> list[object]:
        """Return what determines the scores."""
        return [
            hub.fingerprint_model(hub.locate_model(self.model, "bertscore.model")),
            self.layer,
            str(self._dtype),
        ]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the F1 score of each of `pairs`, which are (original, perturbed) texts."""
        from bert_score.utils import bert_cos_score_idf

        # bert-score fails on an empty text.
        scores = {pair: float(pair[0] == pair[1]) for pair in pairs}
        pending = [pair for pair in scores if pair[0] != pair[1] and all(map(str.strip, pair))]
        if pending:
            model, tokenizer = self._model_and_tokenizer
            special_token_weights = {tokenizer.cls_token_id: 0.0, tokenizer.sep_token_id: 0.0}
            originals, perturbed = map(list, zip(*pending, strict=True))
            results = bert_cos_score_idf(
                model,
                originals,
                perturbed,
                tokenizer,
                defaultdict(lambda: 1.0, special_token_weights),
                batch_size=8 if model.device.type == "cpu" else 64,
                device=model.device,
            )
            scores.update(zip(pending, results[:, 2].tolist(), strict=True))
        return [scores[pair] for pair in pairs]

    @property
    def _dtype(self) -> torch.dtype:
        device = hardware.choose_device(self.device)
        return hardware.choose_dtype(self.precision, device, fits_fp16=True)

    @cached_property
    def _model_and_tokenizer(self) -> tuple[Any, Any]:
        from transformers import AutoModel

        directory = hub.locate_model(self.model, "bertscore.model")
        model, missing_weights = hub.load_model(AutoModel, directory, num_hidden_layers=self.layer)
        require(
            all("pooler" in name for name in missing_weights),
            f"{self.model} has fewer than {self.layer} layers. Lower bertscore.layer.",
        )
        # bert-score passes add_prefix_space with each call, where fast tokenizers ignore it.
        options = {"add_prefix_space": True} if model.config.model_type == "roberta" else {}
        tokenizer = hub.load_tokenizer(directory, **options)
        tokenizer.model_max_length = get_token_limit(tokenizer, model)
        model.requires_grad_(False).to(hardware.choose_device(self.device))
        return copy_with_fast_linears(model, self._dtype), tokenizer
