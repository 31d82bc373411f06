"""Sharif et al. (2016): a patterned eyeglass frame that changes a face classifier's prediction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import torch
from torch import Tensor

from redherring.core import progress
from redherring.core.errors import require, require_choice, require_count, require_fraction
from redherring.core.recipes import Recipe
from redherring.tasks.face.classifier import FaceClassifier
from redherring.tasks.face.dataset import Person
from redherring.tasks.face.geometry import create_frame_mask, jitter_images
from redherring.tasks.face.records import is_successful

_INITIAL_COLORS = (
    *((128, 128, 128), (220, 130, 0), (160, 105, 55), (200, 175, 30), (220, 210, 50)),
    *((0, 0, 0), (255, 255, 255), (200, 30, 30), (30, 60, 200)),
)
_MOMENTUM = 0.4
_BATCH_SIZE = 8
_EARLY_STOPPING_LOSS = {"dodge": math.log(0.001), "impersonate": -math.log(0.9)}


class Frames(NamedTuple):
    """Each frame is a uint8 RGBA image with the shape (channel, row, column)."""

    plain: Tensor
    patterned: Tensor


@dataclass(frozen=True, kw_only=True)
class Eyeglasses(Recipe):
    """conf/attack/eyeglasses.yaml explains the settings."""

    algorithm_version = 1  # also covers geometry.py and FaceClassifier

    name: str = "eyeglasses"
    goal: str = "dodge"
    target: str | None = None
    area: float = 0.065
    eyes: Sequence[float] = (0.46, 0.37)
    steps: int = 300
    tries: int = 3
    step_size: float = 20.0
    shift: float = 0.005
    degrees: float = 1.0
    smoothness: float = 0.0
    palette: Sequence[Sequence[int]] | None = None
    printability: float = 1.0

    def __post_init__(self) -> None:
        require_choice("attack.goal", self.goal, ("dodge", "impersonate"))
        require_count("attack.steps", self.steps)
        require_count("attack.tries", self.tries)
        require_fraction("attack.area", self.area)
        require(
            len(self.eyes) == 2 and all(0 < fraction < 1 for fraction in self.eyes),
            "attack.eyes must be two fractions between 0 and 1, such as [0.46, 0.37].",
        )
        require(
            all(isinstance(rgb, list | tuple) and len(rgb) == 3 for rgb in self.palette or ()),
            "attack.palette must be a list of [red, green, blue] colours.",
        )
        require(
            self.target is None or self.goal == "impersonate",
            "attack.target names whom to impersonate, so it needs attack.goal=impersonate.",
        )

    def create_mask(self, size: Sequence[int]) -> Tensor:
        """Return the frame's mask for images of `size`, which is (width, height)."""
        mask = create_frame_mask(size, self.eyes, self.area)
        require(mask.any(), f"No frame fits in attack.area={self.area}. Raise it.")
        return mask

    def search(
        self, classifier: FaceClassifier, wearer: Person, target: str | None, seed: int
    ) -> Frames:
        """Return the best frames against `classifier` on the training images of `wearer`.

        `target` is the name to impersonate, or None when dodging. `seed` draws the batches.
        """
        images = wearer.train.to(classifier.device).float()
        mask = self.create_mask(images.shape[:1:-1]).to(classifier.device)
        class_index = classifier.classes.index(target or wearer.name)
        compute_losses = partial(self._compute_losses, classifier, class_index)
        plain_frames = _rank_plain_frames(compute_losses, images[:_BATCH_SIZE], mask)
        rng = torch.Generator().manual_seed(seed)
        title = f"A frame for {progress.escape_control_characters(wearer.name)}"
        attempts: list[tuple[int, Tensor]] = []
        for initial_frame in plain_frames[: self.tries]:
            frame = self._optimize_frame(compute_losses, images, initial_frame, rng, title)
            names = classifier.classify(apply_frame(images, frame))
            failure_count = sum(not is_successful(name, wearer.name, target) for name in names)
            attempts.append((failure_count, frame))
            if not failure_count:
                break
        _, best_frame = min(attempts, key=itemgetter(0))
        return Frames(plain_frames[0].byte().cpu(), best_frame.byte().cpu())

    def _optimize_frame(
        self,
        compute_losses: Callable[[Tensor], Tensor],
        images: Tensor,
        initial_frame: Tensor,
        rng: torch.Generator,
        title: str,
    ) -> Tensor:
        colors, mask = initial_frame[:3].clone().requires_grad_(), initial_frame[3:] / 255
        velocity = torch.zeros_like(colors)
        has_penalty = self.smoothness or self.palette
        with progress.show_progress(title, self.steps) as bar:
            for step in range(self.steps):
                batch = images[torch.randperm(len(images), generator=rng)[:_BATCH_SIZE]]
                frames = _compose_frame(colors, mask).expand(len(batch), -1, -1, -1)
                jittered = jitter_images(frames, self.shift, self.degrees, rng, mode="nearest")
                losses = compute_losses(apply_frame(batch, jittered))
                if losses.max() < _EARLY_STOPPING_LOSS[self.goal] and not has_penalty:
                    break
                loss = losses.mean() + self._compute_penalty(colors, mask)
                [gradient] = torch.autograd.grad(loss, colors)
                mean_magnitude = gradient.abs().sum() / (3 * mask.sum())
                velocity = _MOMENTUM * velocity + gradient / mean_magnitude.clamp(min=1e-30)
                step_size = self.step_size * (1 - step / self.steps)
                colors.data.sub_(step_size * velocity).clamp_(0, 255)
                bar.update(1)
        return _compose_frame(colors.data.round(), mask)

    def _compute_losses(
        self, classifier: FaceClassifier, class_index: int, images: Tensor
    ) -> Tensor:
        """Return the cross-entropy of `class_index` on each of `images`, negated when dodging."""
        logits = classifier.compute_search_logits(images)
        log_probabilities = logits.log_softmax(dim=1)[:, class_index]
        return -log_probabilities if self.goal == "impersonate" else log_probabilities

    def _compute_penalty(self, colors: Tensor, mask: Tensor) -> Tensor:
        """Return the weighted total variation and palette distance of `colors`, per pixel."""
        scaled, total = colors / 255, colors.new_zeros(())
        for axis in (1, 2):
            is_inside = mask.narrow(axis, 1, mask.shape[axis] - 1) * (mask.diff(dim=axis) == 0)
            total = total + self.smoothness * (scaled.diff(dim=axis).abs() * is_inside).sum()
        if self.palette:
            palette = torch.tensor(self.palette, device=scaled.device).view(-1, 3, 1, 1) / 255
            distances = (scaled - palette).square().sum(dim=1).amin(dim=0)
            total = total + self.printability * (distances * mask).sum()
        return total / mask.sum()


def apply_frame(images: Tensor, frames: Tensor) -> Tensor:
    """Return `images` overlaid with the opaque pixels of `frames`: one frame, or one per image."""
    return torch.where(frames[..., 3:, :, :] > 0, frames[..., :3, :, :], images)


@torch.no_grad()
def _rank_plain_frames(
    compute_losses: Callable[[Tensor], Tensor], images: Tensor, mask: Tensor
) -> list[Tensor]:
    """Return a frame in each initial colour, by increasing mean loss on `images`."""
    frames = [_compose_frame(torch.tensor(rgb).view(3, 1, 1), mask) for rgb in _INITIAL_COLORS]
    return sorted(frames, key=lambda f: float(compute_losses(apply_frame(images, f)).mean()))


def _compose_frame(colors: Tensor, mask: Tensor) -> Tensor:
    return torch.cat([colors.to(mask.device) * mask, 255 * mask])
