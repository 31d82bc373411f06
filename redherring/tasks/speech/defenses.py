"""The input filters and the detector that defend a speech recogniser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import jiwer
import numpy as np

from redherring.core.errors import require, require_fraction
from redherring.tasks.speech import audio
from redherring.tasks.speech.audio import Samples
from redherring.tasks.speech.recognizer import Recognizer

type Filter = Callable[[Samples], Samples]

_MAX_MP3_COMPRESSION = 0.99  # libsndfile rejects 1


@dataclass(frozen=True, kw_only=True)
class SpeechDefenses:
    """conf/experiment/speech.yaml explains the settings."""

    noise_db: Sequence[int] = (-50, -40, -30, -20)
    mp3_compression: float = 0.5
    detector_noise_db: int = -30
    max_change: float = 0.25

    def __post_init__(self) -> None:
        levels = [*self.noise_db, self.detector_noise_db]
        require(
            all(isinstance(level, int) and level < 0 for level in levels),
            "defenses.noise_db and defenses.detector_noise_db must be whole decibels below 0, "
            f"not {levels}.",
        )
        require_fraction("defenses.mp3_compression", self.mp3_compression)
        require_fraction("defenses.max_change", self.max_change)

    def create_filters(self, seed: int) -> dict[str, Filter]:
        """Return the filters by name. `seed` determines their noise."""
        noise_filters = {
            f"noise_{-level_db}db": partial(_add_noise, level_db=level_db, seed=seed)
            for level_db in self.noise_db
        }
        return {**noise_filters, "mp3": self._round_trip_mp3}

    def detect(self, samples: Samples, recognizer: Recognizer, seed: int) -> bool:
        """Return whether noise from `seed` changes `recognizer`'s output on `samples` too much."""
        noisy = _add_noise(samples, self.detector_noise_db, seed)
        shorter, longer = sorted(map(recognizer.transcribe_samples, (samples, noisy)), key=len)
        return shorter != longer and jiwer.cer(longer, shorter) > self.max_change

    def _round_trip_mp3(self, samples: Samples) -> Samples:
        level = min(self.mp3_compression, _MAX_MP3_COMPRESSION)
        return audio.read_samples(
            audio.encode_samples(samples, "MP3", compression_level=level, bitrate_mode="CONSTANT")
        )


def _add_noise(samples: Samples, level_db: int, seed: int) -> Samples:
    noise = np.random.default_rng(seed).uniform(-1, 1, len(samples))
    return audio.quantize_samples(
        samples + noise * audio.compute_peak(samples) * 10 ** (level_db / 20)
    )
