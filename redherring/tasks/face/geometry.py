"""The mask of an eyeglass frame, and small random affine transforms."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional

_SUPERSAMPLING_FACTOR = 8  # allows fine steps in the frame's area


def create_frame_mask(size: Sequence[int], eyes: Sequence[float], area: float) -> Tensor:
    """Return the thickest frame around `eyes` that covers at most the fraction `area`.

    `size` is (width, height). The mask has the shape (1, height, width), and is 0 if none fits.
    """
    max_thickness = min(size) * _SUPERSAMPLING_FACTOR // 8
    masks = (_draw_frame(size, eyes, thickness) for thickness in range(max_thickness, 0, -1))
    return next((mask for mask in masks if mask.mean() <= area), torch.zeros(1, size[1], size[0]))


def jitter_images(
    images: Tensor, shift: float, degrees: float, rng: torch.Generator, **sampling_options: str
) -> Tensor:
    """Translate each of `images` by up to the fraction `shift`, and rotate it by up to `degrees`.

    `rng` draws the transforms, and `sampling_options` go to `grid_sample`.
    """
    height, width = images.shape[-2:]
    rotation, x_offset, y_offset = 2 * torch.rand(3, len(images), generator=rng) - 1
    angle = rotation * math.radians(degrees)
    cos, sin = angle.cos(), angle.sin()
    # Grid coordinates run from -1 to 1 along both axes, whatever their lengths.
    x_row = cos, -sin * height / width, 2 * shift * x_offset
    y_row = sin * width / height, cos, 2 * shift * y_offset
    matrices = torch.stack([*x_row, *y_row], dim=1).view(-1, 2, 3).to(images.device)
    grid = functional.affine_grid(matrices, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False, **sampling_options)


def _draw_frame(size: Sequence[int], eyes: Sequence[float], thickness: int) -> Tensor:
    width, height = (side * _SUPERSAMPLING_FACTOR for side in size)
    eye_y, eye_distance = eyes[0] * height, eyes[1] * width
    x_radius, y_radius = 0.44 * eye_distance, 0.3 * eye_distance
    image = Image.new("L", (width, height))
    draw = ImageDraw.Draw(image)
    for sign in (-1, 1):
        eye_x = (width + sign * eye_distance) / 2
        lens_box = (eye_x - x_radius, eye_y - y_radius, eye_x + x_radius, eye_y + y_radius)
        draw.rounded_rectangle(lens_box, y_radius * 0.7, outline=255, width=thickness)
        bridge = width / 2, eye_x - sign * x_radius
        temple = eye_x + sign * x_radius, eye_x + sign * 0.7 * eye_distance
        for endpoints in (bridge, temple):
            draw.line([(x, eye_y - y_radius / 3) for x in endpoints], fill=255, width=thickness)
    return torch.tensor(np.asarray(image.reduce(_SUPERSAMPLING_FACTOR)) > 127).float()[None]
