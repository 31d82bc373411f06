"""Finds the weights that a model class ignores although they affect the checkpoint's output."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# Checkpoints often keep these, and no classifier's forward pass depends on them.
_IGNORABLE_KEY = re.compile(
    r"""
    # heads and poolers from pre-training
    ^(cls|lm_head|lm_loss|lm_predictions|mask_predictions|predictions|sop_classifier
      |discriminator_predictions|vocab_(transform|layer_norm|projector)
      |quantizer|project_(hid|q))\.
    | (^|\.)pooler\.
    # the loss function's class weights
    | ^(loss\w*|criterion|(class|pos)_weights?)(\.|$)
    # constant buffers, DeBERTa's metadata and copies, and inputs of masked pre-training
    | (^|\.)(position_ids|token_type_ids|inv_freq|masked_bias|(attn|attention)\.bias|version
      |config|_weight|masked_spec_embed|mask_token)$
    """,
    re.VERBOSE,
)
_LAYER_INDEX = re.compile(r"\.(?:layers?|h|block)\.(\d+)\.")


def find_unused_weights(
    model: Any, unexpected_keys: Iterable[str], overrides: Mapping[str, Any]
) -> list[str]:
    """Return the `unexpected_keys` that matter, given the `overrides` of `from_pretrained`."""
    # A bare encoder has no head, and fine-tuning replaces it.
    discards_head = model is model.base_model or overrides.get("ignore_mismatched_sizes")
    base_modules = {model.base_model_prefix, *dict(model.base_model.named_children())}
    layer_count = overrides.get("num_hidden_layers")

    def is_discarded(key: str) -> bool:
        if discards_head and key.partition(".")[0] not in base_modules:
            return True
        layer = _LAYER_INDEX.search(f".{key}")
        return bool(layer and layer_count is not None and int(layer[1]) >= layer_count)

    return sorted(
        key for key in unexpected_keys if not (_IGNORABLE_KEY.search(key) or is_discarded(key))
    )
