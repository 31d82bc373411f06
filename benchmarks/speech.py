"""Compares the speech attack with a plain fp32 loop that has the published settings."""

import time
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModelForCTC

from benchmarks.common import compose_experiment, measure_time, print_table
from redherring.models import hub
from redherring.tasks.speech import audio
from redherring.tasks.speech.audio import FULL_SCALE, Samples
from redherring.tasks.speech.carlini_wagner import CarliniWagner
from redherring.tasks.speech.recognizer import Recognizer

_STEP_COUNT = 1000
_LEARNING_RATE = 100
_INITIAL_BOUND = 2000
_DECODE_INTERVAL_STEPS = 10
_SHRINK_FACTOR = 0.8


def main(scale: int) -> None:
    """Print the comparison on `3 * scale` clips."""
    header = ["Clip", "Loop, dB", "Loop, s", "Ours to that level, s", "Ratio"]
    print_table("Speech", header, _measure_clips(3 * scale))


def _measure_clips(clip_count: int) -> Iterator[list[str]]:
    experiment = compose_experiment("experiment=speech")
    attack, clips = experiment.attack, experiment.dataset.load(clip_count)
    recognizer = experiment.classifier.load(experiment.device, experiment.precision)
    model_directory = hub.locate_model(experiment.classifier.checkpoint, "classifier.checkpoint")
    model, _ = hub.load_model(AutoModelForCTC, model_directory)
    model.requires_grad_(False).to(recognizer.device)
    for clip, phrase in zip(clips, attack.phrases, strict=False):
        problem = recognizer, clip.samples, recognizer.normalize_phrase(phrase)
        baseline_seconds, level_db = measure_time(_run_baseline, model, *problem)
        seconds = _measure_time_to_level(level_db, attack, *problem)
        yield [
            clip.name,
            "no match" if level_db is None else f"{level_db:.1f}",
            f"{baseline_seconds:.0f}",
            "never" if seconds is None else f"{seconds:.0f}",
            "" if seconds is None else f"{baseline_seconds / seconds:.1f}x",
        ]


def _run_baseline(model: Any, recognizer: Recognizer, clean: Samples, target: str) -> float | None:
    """Return the distortion of the last match, or None. `recognizer` only encodes and decodes.

    As in the authors' code, the perturbation and the step size are scaled down with the bound.
    """
    samples = torch.tensor(clean, dtype=torch.float32, device=model.device)
    labels = torch.tensor([recognizer.encode_phrase(target)], device=model.device)
    perturbation, scale, level_db = torch.zeros_like(samples, requires_grad=True), 1.0, None
    optimizer = torch.optim.Adam([perturbation], _LEARNING_RATE)
    for step in range(_STEP_COUNT):
        scaled = perturbation.clamp(-_INITIAL_BOUND, _INITIAL_BOUND) * scale
        attacked = (samples + scaled).clamp(-FULL_SCALE, FULL_SCALE - 1)
        output = model(((attacked - attacked.mean()) / attacked.std())[None], labels=labels)
        should_decode = step % _DECODE_INTERVAL_STEPS == 0
        if should_decode and recognizer.decode_logits(output.logits[0]) == target:
            quantized = audio.quantize_samples(attacked.detach().cpu().numpy())
            level_db = audio.compute_distortion_db(clean, quantized)
            scale = _SHRINK_FACTOR * float(scaled.detach().abs().max()) / _INITIAL_BOUND
        perturbation.grad = torch.autograd.grad(output.loss, perturbation)[0].sign()
        optimizer.step()
    return level_db


class _LevelReached(Exception):  # noqa: N818 - not an error
    pass


def _measure_time_to_level(
    level_db: float | None,
    attack: CarliniWagner,
    recognizer: Recognizer,
    clean: Samples,
    target: str,
) -> float | None:
    """Return the seconds until a match at or below `level_db`, or until any if that is None."""
    transcribe_samples, start_time = recognizer.transcribe_samples, time.perf_counter()

    def transcribe_or_stop(samples: Samples) -> str:
        transcript = transcribe_samples(samples)
        if transcript == target and (
            level_db is None or audio.compute_distortion_db(clean, samples) <= level_db
        ):
            raise _LevelReached
        return transcript

    try:
        with patch.object(recognizer, "transcribe_samples", transcribe_or_stop):
            attack.search(recognizer, clean, target, "Attacking")
    except _LevelReached:
        return time.perf_counter() - start_time
    return None
