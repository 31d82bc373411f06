"""T5 as a generative classifier: class logits are the label words' logits at the first step."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from redherring.core.errors import require
from redherring.storage.files import read_json

# Published T5 already knows this task under this prefix.
_SENTIMENT_PREFIX = "sst2 sentence: "


def is_generative(directory: Path) -> bool:
    """Whether `directory` holds a T5 that generates its labels."""
    architectures = read_json(directory / "config.json").get("architectures") or []
    return "T5ForConditionalGeneration" in architectures


def choose_prefix(classes: Sequence[str]) -> str:
    """Return the task prefix for a T5 that is fine-tuned on `classes`."""
    is_sentiment = sorted(classes) == ["negative", "positive"]
    return _SENTIMENT_PREFIX if is_sentiment else "classify: "


def get_label_tokens(tokenizer: Any, classes: Sequence[str]) -> list[int]:
    """Return the first token that `tokenizer` gives each of `classes`."""
    first_tokens = [
        ids[0] for ids in tokenizer(list(classes), add_special_tokens=False)["input_ids"]
    ]
    require(
        len(set(first_tokens)) == len(classes),
        f"T5 needs each label word to start with its own token, but {list(classes)} start with "
        f"{tokenizer.convert_ids_to_tokens(first_tokens)}. Rename the labels.",
    )
    return first_tokens


def run_first_step(model: Any, inputs: Mapping[str, torch.Tensor], **options: Any) -> Any:
    """Run `model` on `inputs` for one decoder step. `options` go to its forward pass."""
    start = torch.full_like(inputs["input_ids"][:, :1], model.config.decoder_start_token_id)
    return model(
        input_ids=inputs["input_ids"],
        attention_mask=inputs["attention_mask"],
        decoder_input_ids=start,
        use_cache=False,
        **options,
    )
