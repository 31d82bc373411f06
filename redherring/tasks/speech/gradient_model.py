"""A copy of a frozen model that is fast to differentiate with respect to its input."""

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from redherring.models.backends.linear import FastLinear


def build_gradient_model(model: nn.Module, dtype: torch.dtype) -> nn.Module:
    """Return a copy of `model` whose matrix products run in `dtype`, on prepacked weights.

    The transformer's sums stay in fp32: in bf16 they would rotate the gradient by 30 degrees.
    """
    model_copy: Any = copy.deepcopy(model)
    model_copy.set_attn_implementation("eager")  # the fused backward pass is slow on a CPU
    extractor = model_copy.base_model.feature_extractor
    for layer in model_copy.modules():
        if type(layer) is nn.Linear:
            transposed = nn.Linear(layer.out_features, layer.in_features, False, device="meta")
            transposed.weight = nn.Parameter(layer.weight.T.contiguous())
            linears = FastLinear(layer, dtype=dtype), FastLinear(transposed, dtype=dtype)
            vars(layer)["forward"] = partial(_FrozenLinear.apply, *linears)
        elif isinstance(layer, nn.Conv1d):
            output_dtype = dtype if layer in extractor.modules() else torch.float32
            vars(layer)["forward"] = _ChannelsLastConvolution(layer, dtype, output_dtype)
    extractor.to(dtype).register_forward_hook(lambda _layer, _inputs, features: features.float())
    return model_copy


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, linear: FastLinear, transposed: FastLinear, inputs: Tensor) -> Tensor:
        context.transposed = transposed
        return _apply_linear(linear, inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, _apply_linear(context.transposed, gradients[0])


def _apply_linear(linear: FastLinear, inputs: Tensor) -> Tensor:
    return linear(inputs.to(linear.weight.dtype).contiguous()).float()


class _ChannelsLastConvolution:
    """A 1-D convolution in the native memory format of oneDNN and cuDNN."""

    def __init__(self, layer: nn.Conv1d, dtype: torch.dtype, output_dtype: torch.dtype) -> None:
        self.output_dtype = output_dtype
        # On raw samples, the 8-bit significand of bf16 would round a small perturbation to zero.
        weight_dtype = torch.float32 if layer.in_channels == 1 else dtype
        self.weight = layer.weight[:, :, None].to(weight_dtype, memory_format=torch.channels_last)
        self.bias = None if layer.bias is None else layer.bias.to(weight_dtype, copy=True)
        self.options = (1, *layer.stride), (0, int(layer.padding[0])), (1, *layer.dilation)
        self.groups = layer.groups

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = inputs[:, :, None].to(self.weight.dtype, memory_format=torch.channels_last)
        outputs = functional.conv2d(inputs, self.weight, self.bias, *self.options, self.groups)
        return outputs[:, :, 0].to(self.output_dtype)
