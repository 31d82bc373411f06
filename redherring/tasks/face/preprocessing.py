"""The input normalization of an image model, and the augmentation of its training images."""

from pathlib import Path

import torch
from torch import Tensor

from redherring.core.errors import ModelError, require
from redherring.storage.files import read_json
from redherring.tasks.face.geometry import jitter_images

PREPROCESSOR_FILE = "preprocessor_config.json"
_BAR_COUNT = 7


class ImageNormalizer:
    """Maps pixel values from 0 to 255 to the inputs of the model in `model_directory`."""

    def __init__(self, model_directory: Path, device: torch.device) -> None:
        path = model_directory / PREPROCESSOR_FILE
        require(path.exists(), f"The model in {model_directory} has no {path.name}.", ModelError)
        settings = read_json(path)
        self._mean, self._std = (
            255 * torch.tensor(settings[name], device=device).view(3, 1, 1)
            for name in ("image_mean", "image_std")
        )

    def __call__(self, images: Tensor) -> Tensor:
        normalized = (images.to(self._mean.device) - self._mean) / self._std
        return normalized.contiguous(memory_format=torch.channels_last)


def augment_images(images: Tensor, rng: torch.Generator) -> Tensor:
    """Return `images` mirrored and jittered at random by `rng`, two thirds of them occluded."""
    is_mirrored = torch.rand(len(images), 1, 1, 1, generator=rng) < 0.5
    images = torch.where(is_mirrored, images.flip(-1), images)
    images = jitter_images(images, shift=0.06, degrees=10, rng=rng, padding_mode="border")
    for image in images[: 2 * len(images) // 3]:
        _draw_occluding_bars(image, rng)
    return images


def _draw_occluding_bars(image: Tensor, rng: torch.Generator) -> None:
    """Draw thin bars of one colour on `image`. Without them, any plain frame would succeed."""
    color, (height, width) = 255 * torch.rand(3, 1, 1, generator=rng), image.shape[1:]
    for index, (y, x, length) in enumerate(torch.rand(_BAR_COUNT, 3, generator=rng).tolist()):
        horizontal, vertical = (0.025, 0.3 + 0.6 * length), (0.1 + 0.2 * length, 0.03)
        bar_height, bar_width = horizontal if index % 2 else vertical
        top, left = 0.2 + y * (0.6 - bar_height), x * (1 - bar_width)
        rows = slice(round(top * height), round((top + bar_height) * height))
        image[:, rows, round(left * width) : round((left + bar_width) * width)] = color
