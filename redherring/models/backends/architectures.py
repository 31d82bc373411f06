"""Where BERT, RoBERTa, ALBERT and DistilBERT keep the parts that the packed path needs."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import torch
from torch import Tensor

from redherring.models.backends.linear import ACTIVATIONS


class Architecture(NamedTuple):
    list_layers: Callable[[Any], list[Any]]
    """From the base model, in the order in which they run."""
    get_parts: Callable[[Any], tuple[Any, ...]]
    """From a layer: query, key, value, output, norm, up, down, norm."""
    apply_head: Callable[[Any, Tensor], Tensor]
    """From the sequence classifier and the first token's hidden state to logits."""


def _list_albert_layers(base: Any) -> list[Any]:
    groups, depth = base.encoder.albert_layer_groups, base.config.num_hidden_layers
    shared = (groups[int(index / (depth / len(groups)))] for index in range(depth))
    return [layer for group in shared for layer in group.albert_layers]


def _create_getter(names: str) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*names.split())


_BERT = Architecture(
    list_layers=lambda base: list(base.encoder.layer),
    get_parts=_create_getter(
        "attention.self.query attention.self.key attention.self.value attention.output.dense "
        "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
    ),
    apply_head=lambda model, first: model.classifier(model.base_model.pooler(first[:, None])),
)
_ROBERTA = _BERT._replace(apply_head=lambda model, first: model.classifier(first[:, None]))
_ALBERT = Architecture(
    list_layers=_list_albert_layers,
    get_parts=_create_getter(
        "attention.query attention.key attention.value attention.dense "
        "attention.LayerNorm ffn ffn_output full_layer_layer_norm"
    ),
    apply_head=lambda model, first: model.classifier(torch.tanh(model.base_model.pooler(first))),
)
_DISTILBERT = Architecture(
    list_layers=lambda base: list(base.transformer.layer),
    get_parts=_create_getter(
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
    ),
    apply_head=lambda model, first: model.classifier(torch.relu(model.pre_classifier(first))),
)
_ARCHITECTURES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "albert": _ALBERT,
    "distilbert": _DISTILBERT,
}


def get_activation_name(config: Any) -> Any:
    """Return transformers' name for the feed-forward activation of `config`."""
    return config.activation if config.model_type == "distilbert" else config.hidden_act


def get_architecture(config: Any) -> Architecture | None:
    """Return the layout of `config`, or None if the packed path would not be exact for it."""
    is_supported = (
        config.model_type in _ARCHITECTURES
        and get_activation_name(config) in ACTIVATIONS
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )
    return _ARCHITECTURES[config.model_type] if is_supported else None
