"""The clips to attack: one file, or the shortest files in a directory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from redherring.core.errors import DataError, require
from redherring.core.limits import MAX_CLIP_SECONDS
from redherring.data import directories
from redherring.data.tables import read_table
from redherring.tasks.speech import audio
from redherring.tasks.speech.audio import Samples

_AUDIO_SUFFIXES = (".wav", ".flac", ".mp3")
_TRANSCRIPTS_FILE = "transcripts.tsv"
_MIN_CLIP_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Clip:
    id: int
    name: str
    samples: Samples
    """The prefix of the file that is attacked."""
    path: Path


@dataclass(frozen=True, kw_only=True)
class SpeechData:
    """conf/dataset/speech.yaml explains the settings."""

    name: str = "speech"
    path: str | None = None
    seconds: float | None = 2.5

    def __post_init__(self) -> None:
        is_positive = isinstance(self.seconds, int | float) and self.seconds > 0
        require(
            is_positive or self.seconds is None,
            f"dataset.seconds must be above 0, or null, not {self.seconds!r}.",
        )

    def load(self, clip_count: int) -> list[Clip]:
        """Return the `clip_count` shortest clips, since an attack's cost grows with the length."""
        root = self._locate_root()
        paths = [root] if root.is_file() else directories.list_files(root, _AUDIO_SUFFIXES)
        require(paths, f"There is no WAV, FLAC or MP3 file in {root}.", DataError)
        shortest_paths = sorted(paths, key=audio.read_duration)[:clip_count]
        return [self._read_clip(index, path, root) for index, path in enumerate(shortest_paths)]

    def read_transcripts(self, clips: Sequence[Clip]) -> dict[str, str]:
        """Return the transcripts of `clips` by name, or {} if there is no transcripts.tsv."""
        entries = self._locate_root().glob("*")
        path = next((entry for entry in entries if entry.name.lower() == _TRANSCRIPTS_FILE), None)
        if path is None:
            return {}
        table = read_table(path, lambda column: column in ("file", "text"))
        names = (name.strip().casefold() for name in table.get_column("file"))
        transcripts = dict(zip(names, table.get_column("text"), strict=True))
        for clip in clips:
            has_row = clip.name.casefold() in transcripts
            require(has_row, f"{path} has no row for {clip.name}.", DataError)
        return {clip.name: transcripts[clip.name.casefold()] for clip in clips}

    def _locate_root(self) -> Path:
        return directories.locate_directory(self.path, "speech")

    def _read_clip(self, clip_id: int, path: Path, root: Path) -> Clip:
        seconds = min(audio.read_duration(path), self.seconds or math.inf)
        require(
            _MIN_CLIP_SECONDS <= seconds <= MAX_CLIP_SECONDS,
            f"{path} gives {seconds:.2f} seconds to attack, and the limits are {_MIN_CLIP_SECONDS} "
            f"to {MAX_CLIP_SECONDS}. dataset.seconds truncates a long clip.",
            DataError,
        )
        samples = audio.read_samples(path, self.seconds)
        require(samples.any(), f"{path} is silent, so its distortion is undefined.", DataError)
        name = path.name if path == root else path.relative_to(root).as_posix()
        return Clip(clip_id, name, samples, path)
