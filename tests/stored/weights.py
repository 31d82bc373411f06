"""Generates the weights of the stored models. Its output must never change.

Each model directory has a manifest, with a seed and tensor shapes, instead of its weights file.
Only the standard library is used, so no library upgrade can change a stored fingerprint.
"""

import hashlib
import json
import math
import struct

MANIFEST_FILE = "model.manifest"
WEIGHTS_FILE = "model.safetensors"


def restore_weights(root):
    """Replace every manifest below `root` with the weights file that it describes."""
    for path in list(root.rglob(MANIFEST_FILE)):
        path.with_name(WEIGHTS_FILE).write_bytes(generate_weights(**json.loads(path.read_bytes())))
        path.unlink()


def generate_weights(seed, shapes):
    """Return a safetensors file, in the byte layout of `save_pretrained`."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, shape in sorted(shapes.items()):
        tensor = _generate_tensor(seed, name, math.prod(shape))
        offsets = [len(data), len(data) + len(tensor)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += tensor
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)
    return struct.pack("<Q", len(encoded)) + encoded + data


def _generate_tensor(seed, name, size):
    """Values are nonzero and exact in fp32: within 0.5 of 0, or of 1 for a normalization gain."""
    center = 1 if "norm" in name.lower() and name.endswith("weight") else 0
    scale = 2**-11 if name.endswith("bias") else 2**-8
    random_bytes = hashlib.shake_256(f"{seed}:{name}".encode()).digest(size)
    return struct.pack(f"<{size}f", *(center + (byte - 127.5) * scale for byte in random_bytes))
