"""Keeps a large model's weights in the half precision that its checkpoint has."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from redherring.storage.files import read_json

LARGE_CHECKPOINT_BYTES = 10**9
"""Below this, an fp32 copy is affordable, and quicker than converting weights for each batch."""


class _ToFloat32(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight.float()


def is_large_bf16(directory: Path) -> bool:
    """Whether `directory` holds bf16 weights of at least `LARGE_CHECKPOINT_BYTES`."""
    config = read_json(directory / "config.json")
    size = sum(path.stat().st_size for path in directory.glob("*.safetensors"))
    dtype = config.get("dtype") or config.get("torch_dtype")
    return dtype == "bfloat16" and size >= LARGE_CHECKPOINT_BYTES


def upcast_on_read(model: nn.Module) -> None:
    """Make `model` compute exactly as in fp32, while its linear weights stay as they are stored."""
    embedding_ids = {id(m.weight) for m in model.modules() if isinstance(m, nn.Embedding)}
    layers = [m for m in model.modules() if type(m) is nn.Linear]
    layers = [layer for layer in layers if id(layer.weight) not in embedding_ids]
    kept_ids = {id(layer.weight) for layer in layers}
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.is_floating_point() and id(tensor) not in kept_ids:
            tensor.data = tensor.data.to(torch.float32)
    for layer in layers:
        parametrize.register_parametrization(layer, "weight", _ToFloat32(), unsafe=True)


def get_stored_weight(layer: Any) -> Tensor:
    """Return the weight of `layer` without the conversion of `upcast_on_read`."""
    is_upcast = parametrize.is_parametrized(layer, "weight")
    return layer.parametrizations.weight.original if is_upcast else layer.weight
