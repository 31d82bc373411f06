"""Converts between PNG files and uint8 tensors with the shape (channel, row, column)."""

import io

import numpy as np
import torch
from PIL import Image
from torch import Tensor

_MAX_IMAGES_PER_ROW = 10


def convert_to_tensor(image: Image.Image) -> Tensor:
    """Return the pixels of the RGB or RGBA `image`."""
    return torch.tensor(np.asarray(image)).permute(2, 0, 1)


def encode_png(image: Tensor) -> bytes:
    """Return `image` as the contents of a PNG file."""
    buffer = io.BytesIO()
    Image.fromarray(image.permute(1, 2, 0).contiguous().numpy()).save(buffer, "PNG")
    return buffer.getvalue()


def decode_png(content: bytes) -> Tensor:
    """Return the image in `content`, the contents of a PNG file."""
    return convert_to_tensor(Image.open(io.BytesIO(content), formats=["PNG"]))


def render_contact_sheet(*rows: Tensor) -> bytes:
    """Return a PNG grid with the last images of each batch in `rows`."""
    strips = [torch.cat(list(row[-_MAX_IMAGES_PER_ROW:]), dim=2) for row in rows]
    return encode_png(torch.cat(strips, dim=1))
