"""Reads, encodes and measures audio as 16-bit mono samples at 16 kHz, the recogniser's input."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import resample_poly

from redherring.core.errors import DataError, require
from redherring.core.types import Floats

type Samples = NDArray[np.int16]
SAMPLE_RATE = 16_000
FULL_SCALE = 32_768


def read_duration(path: Path) -> float:
    """Return the duration in seconds of the audio file at `path`, from its header."""
    with _open_audio(path) as file:
        return file.frames / file.samplerate


def read_samples(source: Path | bytes, max_seconds: float | None = None) -> Samples:
    """Return the first `max_seconds` of `source`, a path or file contents, resampled to mono."""
    with _open_audio(source) as file:
        source_rate = file.samplerate
        frame_count = -1 if max_seconds is None else round(max_seconds * source_rate)
        mono = file.read(frame_count, always_2d=True).mean(axis=1)
    is_valid = len(mono) and np.isfinite(mono).all()
    require(is_valid, f"{source!s:.200} has no samples, or has non-finite ones.", DataError)
    return quantize_samples(FULL_SCALE * resample_poly(mono, SAMPLE_RATE, source_rate))


def encode_samples(samples: Samples, file_format: str = "WAV", **options: object) -> bytes:
    """Return `samples` as a file in `file_format`. `options` go to `soundfile.write`."""
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, SAMPLE_RATE, format=file_format, **options)
    return buffer.getvalue()


def quantize_samples(values: Floats) -> Samples:
    """Round and clip `values` to 16 bits."""
    return values.round().clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def compute_peak(samples: Samples | Floats) -> float:
    """Return the largest absolute value in `samples`."""
    return float(np.abs(samples.astype(np.float64)).max())


def compute_distortion_db(clean: Samples, attacked: Samples) -> float | None:
    """Return the peak of `attacked - clean` relative to that of `clean`, or None if it is 0."""
    peak = compute_peak(attacked.astype(np.float64) - clean)
    return float(20 * np.log10(peak / compute_peak(clean))) if peak else None


@contextmanager
def _open_audio(source: Path | bytes) -> Iterator[soundfile.SoundFile]:
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        with soundfile.SoundFile(stream) as file:
            yield file
    except soundfile.SoundFileError as error:
        reason = getattr(error, "error_string", error)
        raise DataError(f"Cannot read {source!s:.200} as WAV, FLAC or MP3: {reason}") from error
