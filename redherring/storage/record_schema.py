"""The schema of a line of examples.jsonl and of the other record tables, and its conversions."""

from pathlib import Path
from typing import Self

from pydantic import NonNegativeInt, ValidationInfo, field_validator

from redherring.core.edits import Edit, Edited
from redherring.core.objectives import OBJECTIVES
from redherring.core.records import Outcome, Prediction, Record, UntestedReason
from redherring.core.types import Verdict
from redherring.storage.documents import Schema, read_stored_lines
from redherring.storage.migrations import JsonObject, migrate_document

_VERDICT_FIELDS = Verdict._fields


class StoredEdit(Schema):
    """`old`, at offset `start` of the original text, becomes `new`."""

    start: int
    old: str
    new: str


class StoredRecord(Schema):
    """Field names are the stored names. `outcome` and `perturbed` are derived from the others."""

    model_config = Schema.model_config | {"use_enum_values": True}

    id: int
    label: int
    outcome: Outcome
    text: str
    perturbed: str
    edits: list[StoredEdit]
    pred_before: int | None
    pred_after: int | None
    confidence_before: float | None
    confidence_after: float | None
    """These four are None without a classifier. They and the next four are None after an error."""
    flagged_before: bool | None
    flagged_after: bool | None
    score_before: float | None
    score_after: float | None
    goal: str
    context: str | None
    truncated: bool
    ran_out: bool
    classifier_queries: NonNegativeInt
    detector_queries: NonNegativeInt
    bertscore: float | None
    meaning_kept: bool | None
    untested_reason: UntestedReason | None
    has_error: bool
    source_id: str | None

    @field_validator("goal")
    @classmethod
    def _check_goal(cls, goal: str) -> str:
        if goal not in OBJECTIVES:
            raise ValueError(f"expected one of: {', '.join(OBJECTIVES)}")
        return goal

    @field_validator(
        *(f"{name}_{when}" for name in _VERDICT_FIELDS for when in ("before", "after"))
    )
    @classmethod
    def _check_verdict(cls, value: float | None, info: ValidationInfo) -> float | None:
        if value is None and info.data.get("outcome") != Outcome.ERROR:
            raise ValueError("only the outcome error has no verdict")
        return value

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Return the stored form of `record`."""
        return cls(
            id=record.id,
            label=record.label,
            outcome=record.outcome,
            text=record.edited.original,
            perturbed=record.edited.text,
            edits=[StoredEdit(start=e.start, old=e.old, new=e.new) for e in record.edited.edits],
            **_dump_predictions(record),
            goal=record.objective.name,
            context=record.context,
            truncated=record.truncated,
            ran_out=record.ran_out,
            classifier_queries=record.classifier_queries,
            detector_queries=record.detector_queries,
            bertscore=record.bertscore,
            meaning_kept=record.meaning_kept,
            untested_reason=record.untested_reason,
            has_error=record.has_error,
            source_id=record.source_id,
        )

    def to_record(self) -> Record:
        """Return the in-memory record."""
        return Record(
            id=self.id,
            label=self.label,
            edited=Edited(self.text, tuple(Edit(e.start, e.old, e.new) for e in self.edits)),
            before=self._load_prediction("before"),
            after=self._load_prediction("after"),
            objective=OBJECTIVES[self.goal],
            context=self.context,
            truncated=self.truncated,
            ran_out=self.ran_out,
            classifier_queries=self.classifier_queries,
            detector_queries=self.detector_queries,
            bertscore=self.bertscore,
            meaning_kept=self.meaning_kept,
            untested_reason=UntestedReason(self.untested_reason) if self.untested_reason else None,
            has_error=self.has_error,
            source_id=self.source_id,
        )

    def _load_prediction(self, when: str) -> Prediction:
        values = {name: getattr(self, f"{name}_{when}") for name in Prediction._fields}
        return Prediction(**{name: value for name, value in values.items() if value is not None})


def _dump_predictions(record: Record) -> JsonObject:
    """Return the stored fields of both predictions, with None for what was not measured."""
    names: tuple[str, ...] = () if record.has_error else _VERDICT_FIELDS
    if record.is_classified or record.is_skipped:
        names = Prediction._fields
    return {
        f"{name}_{when}": getattr(prediction, name) if name in names else None
        for when, prediction in (("before", record.before), ("after", record.after))
        for name in Prediction._fields
    }


def dump_record(record: Record) -> JsonObject:
    """Return `record` as the object that a line of examples.jsonl holds."""
    return StoredRecord.from_record(record).to_json()


def read_records(path: Path, stored_format: int) -> list[Record]:
    """Return the records of the table at `path`, whose run's result.json has `stored_format`."""
    return [
        StoredRecord.from_json(migrate_document("record", row, stored_format), source).to_record()
        for source, row in read_stored_lines(path).items()
    ]
