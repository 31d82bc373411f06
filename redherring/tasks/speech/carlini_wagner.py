"""Carlini and Wagner (2018): a small perturbation that makes a recogniser output a target phrase.

It needs fewer steps than the authors' code: it starts near its final distortion, decodes at every
step, and runs Adam on the spectrogram, across which the model's sensitivity varies most.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from redherring.core import progress
from redherring.core.errors import require, require_count
from redherring.core.recipes import Recipe
from redherring.tasks.speech import audio
from redherring.tasks.speech.audio import FULL_SCALE, Samples
from redherring.tasks.speech.recognizer import Recognizer

_WINDOW_LENGTH = 256
_HOP_LENGTH = _WINDOW_LENGTH // 2
_WINDOW_GAIN = _WINDOW_LENGTH**0.5 / 2  # scales a step in the spectrogram to about 1 in the samples
_BOUND_GROWTH_INTERVAL_STEPS = 150  # until the first match
_BOUND_GROWTH_FACTOR = 1.4
_LOGIT_MARGIN = 1.0  # so that a match survives quantization


@dataclass(frozen=True, kw_only=True)
class CarliniWagner(Recipe):
    """conf/attack/carlini_wagner.yaml explains the settings."""

    algorithm_version = 1  # also covers recognizer.py and gradient_model.py

    name: str = "carlini_wagner"
    targets: str | Sequence[str] = "turn off the lights"
    start_db: float = -29.0
    steps: int = 400
    rate: float = 0.12
    fine_rate: float = 0.05
    second_steps: int = 200
    shrink: float = 0.85

    def __post_init__(self) -> None:
        require_count("attack.steps", self.steps)
        require_count("attack.second_steps", self.second_steps, minimum=0)
        for setting in ("rate", "fine_rate", "shrink"):
            require(0 < getattr(self, setting) < 1, f"attack.{setting} must be between 0 and 1.")
        require(
            self.phrases and all(isinstance(phrase, str) for phrase in self.phrases),
            f"attack.targets must be a phrase or a list of phrases, not {self.targets!r}.",
        )

    @property
    def phrases(self) -> Sequence[Any]:
        return self.targets if isinstance(self.targets, list | tuple) else [self.targets]

    def search(
        self, recognizer: Recognizer, clean: Samples, target: str, title: str
    ) -> tuple[Samples, Samples]:
        """Perturb `clean` until `recognizer` outputs `target`, under the progress bar `title`.

        Return the least distorted match after each stage, or the last iterate if there is none.
        """
        with progress.show_progress(title, self.steps + self.second_steps) as bar:
            search = _Search(self, recognizer, clean, target, bar)
            first_stage = search.minimize_loss(search.compute_ctc_loss, self.steps)
            if search.best_match is None:
                return first_stage, first_stage
            return first_stage, search.minimize_loss(search.compute_hinge_loss, self.second_steps)


class _Search:
    """The optimization state of one clip, which both stages share."""

    def __init__(
        self, settings: CarliniWagner, recognizer: Recognizer, clean: Samples, target: str, bar: Any
    ) -> None:
        self.settings, self.recognizer, self.target, self.bar = settings, recognizer, target, bar
        device = recognizer.device
        self.labels = torch.tensor(
            recognizer.encode_phrase(target), dtype=torch.long, device=device
        )
        self.clean = torch.tensor(clean, dtype=torch.float32, device=device)
        self.perturbation = torch.zeros_like(self.clean, requires_grad=True)
        self.bound = audio.compute_peak(clean) * 10 ** (settings.start_db / 20)
        self.best_match: Samples | None = None
        self.alignment = self.labels
        self.window = torch.hann_window(_WINDOW_LENGTH, device=device)
        self.update = torch.zeros_like(self._compute_spectrogram(self.clean))
        self.optimizer = torch.optim.Adam([self.update], _WINDOW_GAIN, (0.7, 0.95), eps=1e-12)

    def minimize_loss(self, compute_loss: Callable[[Tensor], Tensor], step_count: int) -> Samples:
        if self.best_match is not None:
            best_match = torch.tensor(self.best_match, device=self.clean.device)
            self.perturbation.data = best_match - self.clean
        for step in range(1, step_count + 1):
            if self.best_match is None and step % _BOUND_GROWTH_INTERVAL_STEPS == 0:
                self.bound *= _BOUND_GROWTH_FACTOR
            if self.best_match is not None and self.bound < 1:  # the 16-bit quantization step
                break
            self.perturbation.data.clamp_(-self.bound, self.bound)
            logits = self.recognizer.compute_search_logits(self._apply_perturbation())
            if self.recognizer.decode_logits(logits) == self.target:
                self._accept_if_confirmed(logits)
            [gradient] = torch.autograd.grad(compute_loss(logits), self.perturbation)
            rate = self.settings.rate if self.best_match is None else self.settings.fine_rate
            self.perturbation.data.add_(rate * self.bound * self._compute_direction(gradient))
            self.bar.update(1)
        return self._quantize_iterate() if self.best_match is None else self.best_match

    def compute_ctc_loss(self, logits: Tensor) -> Tensor:
        lengths = torch.tensor(len(logits)), torch.tensor(len(self.labels))
        log_probabilities, blank_id = logits.log_softmax(dim=1), self.recognizer.blank_id
        return functional.ctc_loss(log_probabilities, self.labels, *lengths, blank_id, "sum")

    def compute_hinge_loss(self, logits: Tensor) -> Tensor:
        """Penalize the frames whose token in the latest match leads by less than the margin."""
        aligned_logits = logits.gather(1, self.alignment[:, None])[:, 0]
        max_other_logits = logits.scatter(1, self.alignment[:, None], -torch.inf).amax(dim=1)
        return (max_other_logits - aligned_logits + _LOGIT_MARGIN).relu().sum()

    def _accept_if_confirmed(self, logits: Tensor) -> None:
        """Keep the iterate and shrink the bound, if it also matches quantized and in fp32."""
        samples = self._quantize_iterate()
        if self.recognizer.transcribe_samples(samples) == self.target:
            self.best_match, self.alignment = samples, logits.argmax(dim=1)
            self.bound = self.settings.shrink * float(self.perturbation.detach().abs().max())

    def _compute_direction(self, gradient: Tensor) -> Tensor:
        self.update.zero_().grad = self._compute_spectrogram(functional.normalize(gradient, dim=0))
        self.optimizer.step()
        return torch.istft(
            self.update, _WINDOW_LENGTH, _HOP_LENGTH, window=self.window, length=len(gradient)
        )

    def _compute_spectrogram(self, values: Tensor) -> Tensor:
        return torch.stft(
            values, _WINDOW_LENGTH, _HOP_LENGTH, window=self.window, return_complex=True
        )

    def _apply_perturbation(self) -> Tensor:
        return (self.clean + self.perturbation).clamp(-FULL_SCALE, FULL_SCALE - 1)

    def _quantize_iterate(self) -> Samples:
        return audio.quantize_samples(self._apply_perturbation().detach().cpu().numpy())
