"""The speech task, `experiment=speech`: a targeted attack on a recogniser, and its defences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redherring.core import progress
from redherring.core.errors import ConfigError, ModelError, require
from redherring.core.limits import MAX_CLIP_SECONDS
from redherring.metrics.statistics import Measures, split_intervals
from redherring.storage.run_result import Run
from redherring.tasks.item_loop import Files, ItemResults, attack_items, find_item_mismatches
from redherring.tasks.metric_kinds import MetricKinds, infer_metric_kinds
from redherring.tasks.protocol import Task, UserComponents
from redherring.tasks.settings import Settings
from redherring.tasks.speech import audio
from redherring.tasks.speech.carlini_wagner import CarliniWagner
from redherring.tasks.speech.dataset import Clip, SpeechData
from redherring.tasks.speech.defenses import SpeechDefenses
from redherring.tasks.speech.evaluation import ClipAttack, DefenseEvaluator, evaluate_clip
from redherring.tasks.speech.metrics import compute_metrics
from redherring.tasks.speech.recognizer import Recognizer, SpeechModel
from redherring.tasks.speech.records import (
    UNFILTERED,
    ClipRecord,
    DefendedClipRecord,
    parse_clip_record,
)


@dataclass(frozen=True, kw_only=True)
class SpeechExperiment(Settings):
    dataset: SpeechData
    classifier: SpeechModel
    attack: CarliniWagner
    defenses: SpeechDefenses = field(default_factory=SpeechDefenses)


class SpeechTask(Task[SpeechExperiment]):
    experiment_type = SpeechExperiment

    def run_train(self, experiment: SpeechExperiment, run_directory: Path | None = None) -> Run:
        raise ConfigError("experiment=speech tests a trained recogniser. Use attack or defend.")

    def run_attack(self, experiment: SpeechExperiment) -> Run:
        clips, recognizer = _load_inputs(experiment)
        return _build_run("attack", recognizer, *_attack_clips(experiment, recognizer, clips))

    def run_defend(self, experiment: SpeechExperiment) -> Run:
        """Replay the attacked clips of `experiment` through each filter and the detector."""
        clips, recognizer = _load_inputs(experiment)
        references = _read_references(experiment.dataset, clips)
        records, media = _attack_clips(experiment, recognizer, clips)
        evaluator = DefenseEvaluator(experiment.defenses, recognizer, experiment.get_seed("fit"))
        defended_records = []
        with progress.show_progress("Defending", len(clips)) as bar:
            for clip, record in zip(clips, records, strict=True):
                attacked_wav, reference = media[record.media["attacked"]], references.get(clip.name)
                defended_records.append(
                    evaluator.replay_attack(clip, record, attacked_wav, reference)
                )
                bar.update(1)
        run = _build_run("defend", recognizer, defended_records, media)
        run.details["has_references"] = bool(references)
        return run

    def list_metrics(self, settings: Mapping[str, Any], command: str) -> MetricKinds:
        records = []
        if command == "defend":
            defenses = SpeechDefenses(noise_db=settings["defenses"]["noise_db"])
            records.append(_create_placeholder_record(list(defenses.create_filters(seed=0))))
        return infer_metric_kinds(compute_metrics(records), fraction_prefixes=("wer_",))

    def compute_metrics(self, run: Run) -> Measures:
        return compute_metrics([parse_clip_record(item) for item in run.items])

    def count_records(self, run: Run) -> int:
        return len(run.items)

    def find_model_mismatches(
        self, run: Run, run_directory: Path, components: UserComponents
    ) -> Iterator[str]:
        checkpoint = components.classifier or run.config["classifier"]["checkpoint"]
        recognizer = SpeechModel(checkpoint=checkpoint).load("auto", "fp32")
        require(
            recognizer.fingerprint == run.details["classifier"]["fingerprint"],
            f"{checkpoint} is not the recogniser that this run used.",
            ModelError,
        )

        def recompute_record(record: ClipRecord, files: Files) -> ClipRecord:
            return evaluate_clip(recognizer, record, record.target, files, record.search_seconds)

        return find_item_mismatches(run, map(parse_clip_record, run.items), recompute_record)


def _load_inputs(experiment: SpeechExperiment) -> tuple[list[Clip], Recognizer]:
    clips = experiment.select_shard(experiment.dataset.load(experiment.n))
    return clips, experiment.classifier.load(experiment.device, experiment.precision)


def _read_references(dataset: SpeechData, clips: Sequence[Clip]) -> dict[str, str]:
    """Return the transcripts by clip name, or none if a clip is too long to transcribe whole."""
    references = dataset.read_transcripts(clips)
    is_truncated = any(audio.read_duration(clip.path) > MAX_CLIP_SECONDS for clip in clips)
    return {} if is_truncated else references


def _attack_clips(
    experiment: SpeechExperiment, recognizer: Recognizer, clips: Sequence[Clip]
) -> ItemResults[ClipRecord]:
    targets = [recognizer.normalize_phrase(phrase) for phrase in experiment.attack.phrases]
    attacks = [
        ClipAttack(experiment.attack, recognizer, clip, targets[clip.id % len(targets)])
        for clip in clips
    ]
    for attack in attacks:  # before the first search
        recognizer.require_enough_frames(attack.target, attack.clip.samples, attack.clip.name)
    return attack_items("speech", attacks)


def _build_run(
    command: str, recognizer: Recognizer, records: Sequence[ClipRecord], media: dict[str, bytes]
) -> Run:
    metrics, intervals = split_intervals(compute_metrics(records))
    details = {"classifier": {"fingerprint": recognizer.fingerprint}}
    items = [record.to_json() for record in records]
    return Run(command, metrics, intervals, details, items=items, media=media)


def _create_placeholder_record(filter_names: Sequence[str]) -> DefendedClipRecord:
    return DefendedClipRecord(
        id=0,
        name="",
        target="",
        original_transcript="",
        first_stage_transcript="",
        first_stage_distortion_db=None,
        transcript="",
        distortion_db=None,
        search_seconds=0,
        reference_transcript="",
        clean_transcripts=dict.fromkeys([UNFILTERED, *filter_names], ""),
        filtered_transcripts=dict.fromkeys(filter_names, ""),
        flagged_before=False,
        flagged_after=False,
    )


TASK = SpeechTask()
