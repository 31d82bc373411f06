"""One directory of images for each person, split into training and held-out images."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from redherring.core.errors import DataError, require, require_count
from redherring.core.limits import MAX_IMAGE_SIDE
from redherring.data import directories
from redherring.data.labels import sort_naturally
from redherring.tasks.face.image_io import convert_to_tensor

_IMAGE_SUFFIXES = (".pgm", ".ppm", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
_MIN_TRAIN_IMAGE_COUNT = 2
_MIN_IMAGE_SIDE = 32


@dataclass(frozen=True, eq=False)
class Person:
    """Images are uint8, with the shape (image, channel, row, column)."""

    name: str
    train: Tensor
    held_out: Tensor

    def get_cache_fields(self) -> dict[str, str]:
        """Return what fine-tuning and the attack read, which excludes the held-out images."""
        return {"name": self.name, "train": _hash_pixels(self.train)}


@dataclass(frozen=True, kw_only=True)
class FaceData:
    """conf/dataset/faces.yaml explains the settings."""

    name: str = "faces"
    path: str | None = None
    size: Sequence[int] = (92, 112)
    held_out: int = 3

    def __post_init__(self) -> None:
        require_count("dataset.held_out", self.held_out)
        require(
            isinstance(self.size, list | tuple)
            and len(self.size) == 2
            and all(
                isinstance(s, int) and _MIN_IMAGE_SIDE <= s <= MAX_IMAGE_SIDE for s in self.size
            ),
            f"dataset.size must be [width, height], each from {_MIN_IMAGE_SIDE} to "
            f"{MAX_IMAGE_SIDE}.",
        )

    def load(self, seed: int) -> list[Person]:
        """Return the people in the order of their names. `seed` selects the held-out images."""
        root = directories.locate_directory(self.path, "orl_faces")
        names = {
            path.name
            for path in root.glob("*")
            if path.is_dir() and not directories.is_hidden(path, root)
        }
        message = f"{root} must hold one directory for each of two or more people."
        require(len(names) > 1, message, DataError)
        return [self._read_person(root / name, seed) for name in sort_naturally(names)]

    def _read_person(self, directory: Path, seed: int) -> Person:
        all_images = map(self._read_image, directories.list_files(directory, _IMAGE_SUFFIXES))
        # Duplicates are dropped, so that no held-out image is also a training image.
        images_by_hash = {_hash_pixels(image): image for image in all_images}
        images = [images_by_hash[key] for key in sorted(images_by_hash)]
        required_count = self.held_out + _MIN_TRAIN_IMAGE_COUNT
        require(
            len(images) >= required_count,
            f"{directory} has {len(images)} different images, and a person needs {required_count}. "
            "Add images, remove the directory, or lower dataset.held_out.",
            DataError,
        )
        random.Random(f"{seed}:{directory.name}").shuffle(images)
        stacked = torch.stack(images)
        return Person(directory.name, stacked[self.held_out :], stacked[: self.held_out])

    def _read_image(self, path: Path) -> Tensor:
        try:
            with Image.open(path) as file:
                image = ImageOps.exif_transpose(file)
                if image.mode.startswith("I"):  # Pillow would clip 16-bit greyscale to white
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                image = ImageOps.fit(image.convert("RGB"), (self.size[0], self.size[1]))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise DataError(f"Cannot read the image {path}: {error}") from error
        return convert_to_tensor(image)


def _hash_pixels(pixels: Tensor) -> str:
    """The order of these hashes determines the split, so stored runs depend on them."""
    return hashlib.sha256(f"{pixels.shape}".encode() + pixels.numpy().tobytes()).hexdigest()
