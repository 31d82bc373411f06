"""Devices and precisions."""

from contextlib import AbstractContextManager

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from redherring.core.errors import ConfigError, require, require_choice

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
PRECISIONS = ("auto", *DTYPES)


def choose_device(name: str) -> torch.device:
    """Return the device called `name`. "auto" is CUDA if it is available."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise ConfigError(f"device cannot be {name!r}. Use auto, cpu or cuda.") from error
    require(
        device.type != "cuda" or torch.cuda.is_available(),
        f"device={name}, but PyTorch finds no CUDA device. Use device=cpu.",
    )
    return device


def choose_dtype(precision: str, device: torch.device, fits_fp16: bool = False) -> torch.dtype:
    """Return the dtype for `precision`, or the nearest one that `device` computes quickly.

    fp16 is as fast as bf16 and has three more bits of precision, but a narrow range. It is chosen
    only if `fits_fp16`: gradients underflow in it, and T5's activations overflow.
    """
    require_choice("precision", precision, PRECISIONS)
    if precision in ("auto", "fp16") and fits_fp16 and has_fast_fp16(device):
        return torch.float16
    # Emulated bf16 would be about five times slower than fp32.
    return torch.bfloat16 if precision != "fp32" and has_fast_bf16(device) else torch.float32


def has_fast_fp16(device: torch.device) -> bool:
    """Whether `device` computes fp16 natively."""
    return device.type == "cuda"


def has_fast_bf16(device: torch.device) -> bool:
    """Whether `device` computes bf16 natively."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def disable_tf32() -> AbstractContextManager[None]:
    """By default a GPU's convolutions round to TF32, and a verdict might not hold on a CPU."""
    return torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False)


def disable_cudnn_attention() -> AbstractContextManager[object]:
    """In half precision it plans a kernel for each batch shape, for longer than the batch takes."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def to_device(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """Copy `values` without waiting for a GPU's queued work, which takes pinned memory."""
    tensor = torch.from_numpy(values)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
