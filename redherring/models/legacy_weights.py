"""Reads `.bin` weights from before PyTorch 1.6, which `torch.load(weights_only=True)` refuses.

Such a file holds five pickles (magic number, protocol, system information, state dict, storage
keys), then each storage's element count and bytes. Nothing that a pickle names is imported.
"""

import io
import pickle
import shutil
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from safetensors.torch import save_file

_MAGIC_BYTES = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_CONVERSION_ADVICE = (
    "If you trust it, load the model where it was trained and save it as safetensors."
)
_DTYPE_BY_STORAGE = {
    "BFloat16Storage": torch.bfloat16,
    "BoolStorage": torch.bool,
    "ByteStorage": torch.uint8,
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "IntStorage": torch.int32,
    "LongStorage": torch.int64,
}


class _TensorView(NamedTuple):
    storage_key: str
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class _RestrictedUnpickler(pickle.Unpickler):
    """Builds only containers, dtypes and `_TensorView`s."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtype_by_key: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _TensorView(*arguments[:4])
            case "torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _DTYPE_BY_STORAGE:
                return _DTYPE_BY_STORAGE[name]
        raise pickle.UnpicklingError(
            f"its weights file refers to {module}.{name}, not to tensors. {_CONVERSION_ADVICE}"
        )

    def persistent_load(self, saved_id: Any) -> str:
        match saved_id:
            case "storage", torch.dtype() as dtype, str(key), _device, _element_count, None:
                self.dtype_by_key[key] = dtype
                return key
        raise pickle.UnpicklingError(
            f"its weights file holds an unsupported storage. {_CONVERSION_ADVICE}"
        )


def is_legacy(path: Path) -> bool:
    """Whether the weights in `path` have the format of PyTorch before 1.6."""
    with path.open("rb") as file:
        return file.read(len(_MAGIC_BYTES)) == _MAGIC_BYTES


def convert_to_safetensors(weights_files: list[Path], output_directory: Path) -> None:
    """Write the tensors of `weights_files`, and their config.json, to `output_directory`."""
    tensors = {
        name: tensor for path in weights_files for name, tensor in _read_tensors(path).items()
    }
    save_file(tensors, output_directory / "model.safetensors", {"format": "pt"})
    shutil.copyfile(weights_files[0].with_name("config.json"), output_directory / "config.json")


def _read_tensors(path: Path) -> dict[str, torch.Tensor]:
    file = io.BytesIO(path.read_bytes())
    _magic, _protocol, _system = (_RestrictedUnpickler(file).load() for _ in range(3))
    unpickler = _RestrictedUnpickler(file)
    views = unpickler.load()
    storage_keys = _RestrictedUnpickler(file).load()
    storages = {key: _read_storage(file, unpickler.dtype_by_key[key]) for key in storage_keys}
    # as_strided checks the bounds. safetensors refuses tied weights unless they are copied.
    return {
        name: storages[key].as_strided(shape, stride, offset).contiguous().clone()
        for name, (key, offset, shape, stride) in views.items()
    }


def _read_storage(file: IO[bytes], dtype: torch.dtype) -> torch.Tensor:
    byte_count = int.from_bytes(file.read(8), "little") * dtype.itemsize
    content = bytearray(file.read(byte_count))
    if not content or len(content) < byte_count:
        raise EOFError("its weights file is truncated")
    return torch.frombuffer(content, dtype=dtype)
