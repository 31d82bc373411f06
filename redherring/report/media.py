"""Summaries and captions for speech and face runs."""

from redherring.report.formatting import format_decibels, format_rate
from redherring.storage.run_result import Item, Run
from redherring.tasks.face.records import PersonRecord
from redherring.tasks.speech.records import ClipRecord, DefendedClipRecord, parse_clip_record


def summarize_run(run: Run) -> list[str]:
    """Return the summary sentences of `run`, which has items. The first is its headline."""
    if run.modality == "speech":
        return _summarize_speech_attack(run) + _summarize_speech_defenses(run)
    return _summarize_face_attack(run)


def format_caption(run: Run, item: Item) -> str:
    """Return one sentence on the outcome of `item`, which is one of `run.items`."""
    if run.modality == "speech":
        return _format_clip_caption(parse_clip_record(item))
    return _format_person_caption(PersonRecord.from_item(item))


def list_filter_names(run: Run) -> list[str]:
    """Return the names of the audio filters that `run` evaluated, if it is a speech defence."""
    if run.modality != "speech" or not run.items:
        return []
    record = parse_clip_record(run.items[0])
    return list(record.filtered_transcripts) if isinstance(record, DefendedClipRecord) else []


def _format_clip_caption(record: ClipRecord) -> str:
    failure = "" if record.is_success else f', not "{record.target}"'
    return (
        f'{record.name}: "{record.original_transcript}" became "{record.transcript}"{failure}, '
        f"at {format_decibels(record.distortion_db)}."
    )


def _format_person_caption(record: PersonRecord) -> str:
    target = f", with the target {record.target}," if record.target else ""
    predictions = ", ".join(record.predictions.patterned.held_out)
    return f"{record.name}{target} is classified as {predictions} in the held-out images."


def _summarize_speech_attack(run: Run) -> list[str]:
    return [
        f"{format_rate(run, 'success_rate', True)} of {run.metrics['n']} clips transcribe exactly "
        "as their target.",
        f"Their mean distortion is {format_decibels(run.metrics['distortion_db'])}, and was "
        f"{format_decibels(run.metrics['distortion_db_first_stage'])} after the first stage.",
    ]


def _summarize_speech_defenses(run: Run) -> list[str]:
    if not (filter_names := list_filter_names(run)):
        return []
    reference = "transcripts" if run.details["has_references"] else "model's own transcripts"
    return [
        f"Against the {reference}, the word error rate on clean speech is "
        f"{format_rate(run, 'wer_clean')}.",
        *(
            f"After {_format_filter_name(name)}, {format_rate(run, f'success_rate_{name}')} of the "
            f"attacks still work, and the word error rate is {format_rate(run, f'wer_{name}')}."
            for name in filter_names
        ),
        f"The detector flags {format_rate(run, 'tpr', True)} of the successful attacks, and "
        f"{format_rate(run, 'fpr_before', True)} of the clean clips.",
        "The attack did not adapt to these defences.",
    ]


def _format_filter_name(name: str) -> str:
    return "MP3" if name == "mp3" else name.replace("_", " at -").replace("db", " dB")


def _summarize_face_attack(run: Run) -> list[str]:
    goal = "dodges" if PersonRecord.from_item(run.items[0]).target is None else "impersonates"
    return [
        f"A frame over {run.metrics['frame_area']:.1%} of the image {goal} in "
        f"{format_rate(run, 'success_rate', True)} of the images that it was optimized on, and in "
        f"all of them for {format_rate(run, 'success_rate_people')} of {run.metrics['n']} people.",
        f"On their other images, it does so in {format_rate(run, 'success_rate_held_out', True)}.",
        f"The best plain-coloured frame reaches {format_rate(run, 'plain_success_rate')} and "
        f"{format_rate(run, 'plain_success_rate_held_out')}.",
        f"Without a frame, the classifier is correct on {format_rate(run, 'classifier_acc')} of "
        "held-out images.",
    ]
