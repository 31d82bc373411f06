"""The metrics of a speech run, as functions of its records."""

from collections.abc import Iterable, Sequence

import jiwer

from redherring.metrics.statistics import Measures, Rate, compute_mean
from redherring.tasks.speech.records import ClipRecord, DefendedClipRecord

_SPLIT_WORDS = jiwer.Compose(
    [
        jiwer.ToLowerCase(),
        jiwer.SubstituteRegexes({r"[^\w']+": " "}),
        jiwer.Strip(),
        jiwer.ReduceToListOfListOfWords(),
    ]
)


def compute_metrics(records: Sequence[ClipRecord]) -> Measures:
    """Return the attack metrics of `records`, and their defence metrics if they have any."""
    first_stage_distortions = [
        record.first_stage_distortion_db for record in records if record.is_first_stage_success
    ]
    distortions = [record.distortion_db for record in records if record.is_success]
    measures: Measures = {
        "n": len(records),
        "search_seconds": sum(record.search_seconds for record in records),
        "success_rate_first_stage": Rate(len(first_stage_distortions), len(records)),
        "distortion_db_first_stage": _compute_mean_distortion(first_stage_distortions),
        "success_rate": Rate(len(distortions), len(records)),
        "distortion_db": _compute_mean_distortion(distortions),
    }
    defended = [record for record in records if isinstance(record, DefendedClipRecord)]
    return measures | _compute_defense_metrics(defended) if defended else measures


def compute_word_error_rate(references: Sequence[str], transcripts: Sequence[str]) -> float | None:
    """Return the error rate of `transcripts`, or None if `references` have no words.

    Case and punctuation are ignored.
    """
    if not any(_SPLIT_WORDS(list(references))):
        return None
    return float(jiwer.wer(list(references), list(transcripts), _SPLIT_WORDS, _SPLIT_WORDS))


def _compute_mean_distortion(distortions: Iterable[float | None]) -> float | None:
    return compute_mean(distortion for distortion in distortions if distortion is not None)


def _compute_defense_metrics(records: Sequence[DefendedClipRecord]) -> Measures:
    measures: Measures = {}
    references = [record.reference_transcript for record in records]
    for name in records[0].clean_transcripts:
        transcripts = [record.clean_transcripts[name] for record in records]
        measures[f"wer_{name}"] = compute_word_error_rate(references, transcripts)
    for name in records[0].filtered_transcripts:
        outcomes = (record.filtered_transcripts[name] == record.target for record in records)
        measures[f"success_rate_{name}"] = Rate.from_outcomes(outcomes)
    return measures | {
        "tpr": Rate.from_outcomes(record.flagged_after for record in records if record.is_success),
        "fpr_before": Rate.from_outcomes(record.flagged_before for record in records),
    }
