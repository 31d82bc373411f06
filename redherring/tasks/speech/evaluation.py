"""The attack on one clip, and the records that its files and the defences give."""

from dataclasses import dataclass, replace
from typing import Any

from redherring.core import progress
from redherring.core.limits import MAX_CLIP_SECONDS
from redherring.tasks.item_loop import Files
from redherring.tasks.speech import audio, plots
from redherring.tasks.speech.carlini_wagner import CarliniWagner
from redherring.tasks.speech.dataset import Clip
from redherring.tasks.speech.defenses import SpeechDefenses
from redherring.tasks.speech.recognizer import Recognizer
from redherring.tasks.speech.records import UNFILTERED, ClipRecord, DefendedClipRecord

_AUDIO_FILES = ("original.wav", "first_stage.wav", "attacked.wav")


@dataclass(frozen=True)
class ClipAttack:
    """Implements `ItemAttack`."""

    attack: CarliniWagner
    recognizer: Recognizer
    clip: Clip
    target: str

    def get_cache_fields(self) -> dict[str, Any]:
        return {
            "attack": replace(self.attack, targets=self.target),  # without other clips' targets
            "recognizer": self.recognizer.fingerprint,
            "dtype": str(self.recognizer.dtype),
            "samples": self.clip.samples.tolist(),
        }

    def search(self) -> Files:
        title = f"Attacking {progress.escape_control_characters(self.clip.name)}"
        stages = self.attack.search(self.recognizer, self.clip.samples, self.target, title)
        contents = map(audio.encode_samples, (self.clip.samples, *stages))
        return dict(zip(_AUDIO_FILES, contents, strict=True))

    def evaluate_files(self, files: Files, search_seconds: float) -> ClipRecord:
        return evaluate_clip(self.recognizer, self.clip, self.target, files, search_seconds)

    def render_previews(self, files: Files) -> Files:
        attacked = audio.read_samples(files["attacked.wav"])
        return {"waveform.png": plots.render_waveform(self.clip.samples, attacked)}


def evaluate_clip(
    recognizer: Recognizer, clip: Clip | ClipRecord, target: str, files: Files, seconds: float
) -> ClipRecord:
    """Return the record of a search of `seconds` for `target` on `clip`.

    `recognizer` transcribes the encoded `files`, so a success must survive 16-bit quantization.
    """
    original, first_stage, attacked = (audio.read_samples(files[name]) for name in _AUDIO_FILES)
    return ClipRecord(
        id=clip.id,
        name=clip.name,
        target=target,
        original_transcript=recognizer.transcribe_samples(original),
        first_stage_transcript=recognizer.transcribe_samples(first_stage),
        first_stage_distortion_db=audio.compute_distortion_db(original, first_stage),
        transcript=recognizer.transcribe_samples(attacked),
        distortion_db=audio.compute_distortion_db(original, attacked),
        search_seconds=seconds,
    )


@dataclass(frozen=True)
class DefenseEvaluator:
    defenses: SpeechDefenses
    recognizer: Recognizer
    seed: int

    def replay_attack(
        self, clip: Clip, record: ClipRecord, attacked_wav: bytes, reference: str | None
    ) -> DefendedClipRecord:
        """Return `record` with the outputs of the defences on `clip` and on `attacked_wav`.

        If `reference` is None, the recogniser's transcript of the clean clip replaces it.
        """
        seed, transcribe = self.seed + clip.id, self.recognizer.transcribe_samples
        filters = self.defenses.create_filters(seed)
        whole_clip = audio.read_samples(clip.path, MAX_CLIP_SECONDS)
        attacked = audio.read_samples(attacked_wav)
        clean_transcripts = {UNFILTERED: transcribe(whole_clip)}
        filtered_transcripts = {}
        for name, apply_filter in filters.items():
            clean_transcripts[name] = transcribe(apply_filter(whole_clip))
            filtered_transcripts[name] = transcribe(apply_filter(attacked))
        return DefendedClipRecord(
            **dict(record),
            reference_transcript=clean_transcripts[UNFILTERED] if reference is None else reference,
            clean_transcripts=clean_transcripts,
            filtered_transcripts=filtered_transcripts,
            flagged_before=self.defenses.detect(clip.samples, self.recognizer, seed),
            flagged_after=self.defenses.detect(attacked, self.recognizer, seed),
        )
