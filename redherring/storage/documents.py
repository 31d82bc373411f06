"""The base classes of the stored schemas. Invalid data raises a `DataError` with file and field."""

import json
import reprlib
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from redherring.core.errors import DataError, require
from redherring.storage.files import write_json
from redherring.storage.migrations import (
    CURRENT_FORMATS,
    DocumentKind,
    JsonObject,
    migrate_document,
)


class Schema(BaseModel):
    """A JSON object. Unknown fields are ignored, so that adding one needs no new format."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True
    )

    @classmethod
    def from_json(cls, value: Any, source: str | Path) -> Self:
        """Validate the decoded JSON `value`. Errors name `source`, the file that it came from."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise DataError(f"{source} is damaged: {_describe_error(error)}.") from error

    def to_json(self) -> JsonObject:
        """Return the object to store: the fields that were given, in their declared order."""
        return self.model_dump(exclude_unset=True)


class Document(Schema):
    """The top-level object of a JSON file, with a format number."""

    kind: ClassVar[DocumentKind]
    indent: ClassVar[int | None] = None

    @classmethod
    def from_json(cls, value: Any, source: str | Path) -> Self:
        """Migrate and validate the decoded JSON `value`. Errors name `source`."""
        stored_format = get_stored_format(cls.kind, value, source)
        return super().from_json(migrate_document(cls.kind, value, stored_format), source)

    def to_json(self) -> JsonObject:
        """Return the object to store, which starts with the current format number."""
        return {"format": CURRENT_FORMATS[self.kind], **super().to_json()}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read, migrate and validate the file at `path`."""
        return cls.from_json(read_stored_json(path), path)

    def save(self, path: Path) -> None:
        """Write the document to `path` atomically."""
        write_json(path, self.to_json(), self.indent)


def get_stored_format(kind: DocumentKind, document: Any, source: str | Path) -> int:
    """Return the format number of `document`, a `kind` from `source`, if this release reads it."""
    _require_object(document, source)
    stored_format, current_format = document.get("format"), CURRENT_FORMATS[kind]
    require(
        type(stored_format) is int and stored_format >= 1,
        f"{source} is damaged: format must be a positive integer, not {stored_format!r}.",
        DataError,
    )
    require(
        stored_format <= current_format,
        f"{source} has format {stored_format}, and this version of RedHerring reads up to "
        f"format {current_format}. Upgrade RedHerring.",
        DataError,
    )
    return stored_format


def read_stored_bytes(path: Path) -> bytes:
    """Return the content of the stored file at `path`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error


def read_stored_json(path: Path) -> Any:
    """Return the JSON value in the stored file at `path`."""
    return _decode_json(read_stored_bytes(path), path)


def read_stored_lines(path: Path) -> dict[str, JsonObject]:
    """Return the objects in the JSON Lines file at `path`, by a source that names their line."""
    rows = {}
    for line_number, line in enumerate(read_stored_bytes(path).splitlines(), start=1):
        if line.strip():
            source = f"Line {line_number} of {path}"
            rows[source] = _decode_json(line, source)
            _require_object(rows[source], source)
    return rows


def _decode_json(content: bytes, source: str | Path) -> Any:
    try:
        return json.loads(content)
    except ValueError as error:
        raise DataError(f"{source} is damaged: it is not valid JSON ({error}).") from error


def _require_object(value: Any, source: str | Path) -> None:
    require(isinstance(value, dict), f"{source} is damaged: it is not a JSON object.", DataError)


def _describe_error(error: ValidationError) -> str:
    """Describe the first invalid field of `error`."""
    first_error = error.errors()[0]
    field = ".".join(map(str, first_error["loc"])) or "the top level"
    if first_error["type"] == "missing":
        return f"{field} is missing"
    return f"{field} is {reprlib.repr(first_error['input'])} ({first_error['msg']})"
