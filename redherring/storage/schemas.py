"""The schemas of the stored JSON files, which docs/results.md describes.

Field names are the stored names: renaming one needs a migration in `migrations`.
"""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeInt,
    SerializeAsAny,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from redherring.storage.documents import Document, Schema
from redherring.storage.migrations import JsonObject

type StudyGroup = Literal["red_herring", "real_attack", "clean"]


def _keep_integer(value: Any, validate_float: ValidatorFunctionWrapHandler) -> Any:
    return value if type(value) is int else validate_float(value)


# Unlike `int | float`, it adds no type name to the field that an error names.
type _Number = Annotated[float, WrapValidator(_keep_integer), SerializeAsAny()]


class StoredResult(Document):
    """result.json."""

    kind = "result"
    indent = 2

    id: str | None
    command: str
    config: JsonObject
    versions: dict[str, str]
    metrics: dict[str, _Number | None]
    intervals: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]
    details: JsonObject
    curves: dict[str, dict[str, list[Any]]]
    files: dict[str, str]
    """The checksum of each other file of the run, by its relative path."""


class StoredClassifier(Schema):
    """The classifier that a detector was fitted on."""

    checkpoint: str | None
    """None for a callable, and if it `is_absent`."""
    fingerprint: str | None
    classes: list[str]
    unknown_token: str | None
    label: int | None = None
    """The index of the audited label, for a multi-label head."""
    callable: JsonObject | None = None
    """A callable's settings. Release 0.1.0 stored none, so they are inferred from its outputs."""
    is_absent: bool = False
    """Whether the run had `classifier=none`."""

    @property
    def forces_softmax(self) -> bool:
        """Whether release 0.1.0 wrote this: it applied a softmax even to a multi-label head."""
        return "label" not in self.model_fields_set


class StoredComponent(Schema):
    """A fitted detector or defence."""

    class_path: str = Field(validation_alias="class", serialization_alias="class")
    """As module:name."""
    settings: JsonObject
    state: JsonObject


class StoredDetector(Document):
    """detector.json."""

    kind = "detector"

    classifier: StoredClassifier
    seed: int
    detector: StoredComponent
    defense: StoredComponent | None
    earlier_states: list[JsonObject] = Field(default=[], exclude_if=lambda states: not states)
    """The defence's state after each round but the last."""


class TrainingLog(Document):
    """training.log, beside a fine-tuned model."""

    kind = "training_log"

    steps: NonNegativeInt
    capped: bool | None = None
    """Whether `max_steps` ended the training of a text classifier."""
    texts: int | None = None
    images: int | None = None
    curves: dict[str, list[float]]
    """Each curve has one value for each step."""


class StudyItem(Schema):
    """One row of a study's sheet."""

    group: StudyGroup
    id: int
    flagged: bool


class StudyKey(Document):
    """key.json of a human study."""

    kind = "study_key"
    indent = 2

    items: dict[str, StudyItem]
    """By the number in the sheet's `item` column."""
