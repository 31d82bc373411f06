"""Linear layers for inference, through oneDNN with pre-packed weights where that is faster."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from redherring.models.rows import Row, RowBatch, count_tokens, pack_row
from redherring.models.weights import get_stored_weight

# transformers' name for an activation: oneDNN's name and algorithm, and the plain function.
ACTIVATIONS: dict[str, tuple[str, str, Callable[[Tensor], Tensor]]] = {
    "none": ("none", "", lambda values: values),
    "relu": ("relu", "", functional.relu),
    "gelu": ("gelu", "none", functional.gelu),
    "gelu_new": ("gelu", "tanh", partial(functional.gelu, approximate="tanh")),
}


def prefers_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether oneDNN is faster for `dtype` on `device`. Without AVX-512 it is a fifth slower."""
    has_avx512 = device.type == "cpu" and torch.cpu._is_avx512_supported()
    if not (has_avx512 and torch.backends.mkldnn.is_available()):
        return False
    if dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype == torch.float32


def create_batch(rows: Sequence[Row], device: torch.device) -> RowBatch:
    """Pack `rows`. A CPU `device` gets a dummy row, since oneDNN compiles for each token count."""
    padding_count = -sum(map(count_tokens, rows)) % 16 if device.type == "cpu" else 0
    return RowBatch([*rows, pack_row([0] * padding_count)] if padding_count else rows)


class FastLinear:
    """One product for several layers with the same input, fused with an activation or a sum."""

    def __init__(self, *layers: nn.Linear, dtype: torch.dtype, activation: str = "none") -> None:
        self.weight = _concatenate_tensors(
            [get_stored_weight(layer).detach().to(dtype) for layer in layers]
        )
        biases = [layer.bias.detach().to(dtype) for layer in layers if layer.bias is not None]
        self.bias = _concatenate_tensors(biases) if biases else None
        self.fused_name, self.algorithm, self.activation = ACTIVATIONS[activation]
        self.is_packed = prefers_onednn(self.weight.device, dtype)
        if self.is_packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.is_packed:
            return torch.ops.mkldnn._linear_pointwise(
                inputs, self.weight, self.bias, self.fused_name, [], self.algorithm
            )
        return self.activation(functional.linear(inputs, self.weight, self.bias))

    def add_to_residual(self, inputs: Tensor, residual: Tensor) -> Tensor:
        """Return the layer's output for `inputs`, plus `residual`."""
        if self.is_packed:
            return torch.ops.mkldnn._linear_pointwise.binary(
                inputs, residual, self.weight, self.bias, "add"
            )
        return self(inputs).add_(residual)


def copy_with_fast_linears(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """Return a copy of `model` that shares its weights, with linear layers run in `dtype`."""
    model_copy: Any = copy.deepcopy(
        model, memo={id(weight): weight for weight in model.parameters()}
    )
    for layer in model_copy.modules():
        # An fp32 copy of a weight that is kept in half precision would triple its memory.
        is_upcast = dtype == torch.float32 and parametrize.is_parametrized(layer)
        if parametrize.type_before_parametrizations(layer) is nn.Linear and not is_upcast:
            forward = partial(_apply_in_dtype, FastLinear(layer, dtype=dtype), dtype)
            layer.forward = forward
    return model_copy


def _concatenate_tensors(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(tensors)  # which would copy even one


def _apply_in_dtype(linear: FastLinear, dtype: torch.dtype, inputs: Tensor) -> Tensor:
    return linear(inputs.to(dtype).contiguous()).to(inputs.dtype)
