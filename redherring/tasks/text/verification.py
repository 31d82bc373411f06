"""Verifies the records of a text run, through plain transformers in fp32 and without the cache."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked

from redherring.constraints.adverb_guard import AdverbGuard
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core import progress
from redherring.core.edits import undo_edits
from redherring.core.errors import TransientError, require
from redherring.core.records import Record
from redherring.core.types import Classifier, Detector
from redherring.deployment.classifier_sources import adopt_detector_window
from redherring.deployment.fitted_detector import FittedDetector
from redherring.deployment.stored_classifier import load_stored_classifier
from redherring.metrics.bertscore import BertScore
from redherring.metrics.curves import compute_curves
from redherring.metrics.text import get_round_table_names
from redherring.models.capabilities import create_reference, is_truncated
from redherring.storage.files import read_json_lines
from redherring.storage.run_result import Run
from redherring.tasks.mismatches import format_mismatch, values_match
from redherring.tasks.protocol import UserComponents
from redherring.tasks.text.evaluator import compute_predictions

_MODEL_OUTPUT_TOLERANCE = 2e-3
_BATCH_SIZE = 8
_IGNORED_SETTINGS = ("_target_", "device", "precision")


def select_checked_records(run: Run) -> list[Record]:
    """Return the records, from all tables of `run`, that hold model outputs."""
    return [record for table in run.tables.values() for record in table if record.is_scored]


def find_record_mismatches(run: Run, run_directory: Path) -> Iterator[str]:
    """Yield each curve of `run`, and each row in `run_directory`, that contradicts the records."""
    for name, curve in compute_curves(run.tables).items():
        if run.curves.get(name) != curve:
            yield f"The stored curve {name} differs from the recomputed one."
    for table, records in run.tables.items():
        rows = read_json_lines(run_directory / f"{table}.jsonl")
        yield from _find_row_mismatches(table, records, rows)


def find_model_mismatches(
    run: Run, run_directory: Path, components: UserComponents
) -> Iterator[str]:
    """Yield each stored output of `run` that its models, or `components`, do not reproduce."""
    probe_inputs = [record.input_before for record in select_checked_records(run)[:_BATCH_SIZE]]
    if not (run.detector and probe_inputs):
        return
    classifier = create_reference(
        load_stored_classifier(
            run.detector["classifier"], components.classifier, probe_inputs, run_directory
        )
    )
    defended = FittedDetector.from_json(
        run.detector, run_directory, components.detector, components.defense
    )
    classifier = adopt_detector_window(classifier, defended.recipe)
    for table, all_records in run.tables.items():
        fitted = _select_detector(table, defended)
        detector = fitted.load(classifier, run.detector["seed"], is_reference=True)
        records = [record for record in all_records if record.is_scored]
        yield from _find_prediction_mismatches(table, records, classifier, detector)
        yield from _find_truncation_mismatches(
            table, records, classifier, run.versions["redherring"]
        )
    yield from _find_similarity_mismatches(run)


def _select_detector(table: str, defended: FittedDetector) -> FittedDetector:
    """Return the round of `defended` that scored the records of `table`."""
    for number, fitted in enumerate(defended.list_rounds()):
        if table in get_round_table_names(number):
            return fitted
    return defended.without_defense() if table.startswith("undefended") else defended


def _find_row_mismatches(
    table: str, records: Sequence[Record], rows: Sequence[dict[str, Any]]
) -> Iterator[str]:
    if len({record.id for record in records}) < len(records):
        yield f"{table} has a duplicate id."
    for record, row in zip(records, rows, strict=True):
        location, edits = _format_location(table, record), record.edited.edits
        if (
            record.edited.text != row["perturbed"]
            or undo_edits(row["perturbed"], edits) != row["text"]
        ):
            yield f"{location}: the edits do not lead from the text to the perturbed text."
        if record.objective.is_harmless and any(edit.old for edit in edits):
            yield f"{location}: a false-alarm attack may only insert."
        if record.outcome != row["outcome"]:
            yield format_mismatch(f"{location}, outcome", row["outcome"], record.outcome)


def _find_prediction_mismatches(
    table: str, records: Sequence[Record], classifier: Classifier, detector: Detector
) -> Iterator[str]:
    with progress.show_progress(f"Verifying {table}", len(records)) as bar:
        for batch in chunked(records, _BATCH_SIZE):
            for field in ("before", "after"):
                inputs = [getattr(record, f"input_{field}") for record in batch]
                predictions = compute_predictions(inputs, classifier, detector)
                message = f"A detector query failed, so {table} cannot be verified now."
                require(None not in predictions, message, TransientError)
                yield from _compare_field(table, batch, field, predictions)
            bar.update(len(batch))


def _find_truncation_mismatches(
    table: str, records: Sequence[Record], classifier: Classifier, version: str
) -> Iterator[str]:
    # Release 0.1.0 computed `truncated` for a pair from its second sentence alone.
    comparable = [record for record in records if record.context is None or version != "0.1.0"]
    actual_values = [is_truncated(record.input_before, classifier) for record in comparable]
    return _compare_field(table, comparable, "truncated", actual_values)


def uses_custom_judge(run: Run) -> bool:
    """Return whether `run` names a `guard.function`, which verification never imports."""
    return bool((run.config.get("guard") or {}).get("function"))


def _find_similarity_mismatches(run: Run) -> Iterator[str]:
    def compare_scores(
        field: str, compute_scores: Callable[[list[Record]], Sequence[Any]]
    ) -> Iterator[str]:
        for table, records in run.tables.items():
            scored = [record for record in records if getattr(record, field) is not None]
            yield from _compare_field(table, scored, field, compute_scores(scored))

    if run.config.get("guard") and not uses_custom_judge(run):
        settings = _get_constructor_arguments(run, "guard")
        guard = (AdverbGuard if "entailment_model" in settings else MeaningGuard)(**settings)
        yield from compare_scores(
            "meaning_kept", lambda records: guard.check_edits([record.edited for record in records])
        )
    if run.config.get("bertscore"):
        scorer = BertScore(**_get_constructor_arguments(run, "bertscore"))
        yield from compare_scores(
            "bertscore",
            lambda records: scorer([(r.edited.original, r.edited.text) for r in records]),
        )


def _get_constructor_arguments(run: Run, section: str) -> dict[str, Any]:
    settings = run.config[section]
    return {name: value for name, value in settings.items() if name not in _IGNORED_SETTINGS}


def _compare_field(
    table: str, records: Sequence[Record], field: str, actual_values: Sequence[Any]
) -> Iterator[str]:
    for record, actual in zip(records, actual_values, strict=True):
        stored = getattr(record, field)
        if not values_match(stored, actual, _MODEL_OUTPUT_TOLERANCE):
            yield format_mismatch(f"{_format_location(table, record)}, {field}", stored, actual)


def _format_location(table: str, record: Record) -> str:
    return f"{table}, id {record.id}"
