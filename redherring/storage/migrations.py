"""Upgrades stored JSON documents to the current schemas, by format number.

The migrations under format N run on every document of format N or lower, in ascending order.
Those under the current format fill in the fields that were added without raising it. To rename or
remove a field, raise the format, and append the conversion to the list of the previous format.
"""

from collections.abc import Callable
from typing import Any, Literal

type JsonObject = dict[str, Any]
type DocumentKind = Literal["result", "record", "detector", "training_log", "study_key"]

_RESULT_FORMAT = 1
CURRENT_FORMATS: dict[DocumentKind, int] = {
    "result": _RESULT_FORMAT,
    "record": _RESULT_FORMAT,  # a record has the format of its run's result.json
    "detector": 1,
    "training_log": 1,
    "study_key": 1,
}


def migrate_document(kind: DocumentKind, document: JsonObject, stored_format: int) -> JsonObject:
    """Return `document`, a `kind` in `stored_format`, with the fields of the current format."""
    for format_number in range(stored_format, CURRENT_FORMATS[kind] + 1):
        for migration in _MIGRATIONS.get((kind, format_number), ()):
            document = migration(document)
    return document


def _add_run_id(result: JsonObject) -> JsonObject:
    """Release 0.1.0 stored no run id."""
    return {"id": None} | result


def _add_is_control(result: JsonObject) -> JsonObject:
    """The random control of release 0.1.0 was identified only by its name."""
    match result:
        case {"config": {"attack": {"name": "random"} as attack} as config}:
            return result | {"config": {**config, "attack": {"is_control": True, **attack}}}
    return result


def _add_untested_reason(record: JsonObject) -> JsonObject:
    """Release 0.1.0 counted every text as tested."""
    return {"untested_reason": None} | record


def _add_error_and_source_id(record: JsonObject) -> JsonObject:
    """In release 0.1.0, a failed query ended the run, and no id column was read."""
    return {"has_error": False, "source_id": None} | record


def _add_glove_search(document: JsonObject) -> JsonObject:
    """The FGWS of release 0.1.0 searched all of GloVe, by cosine similarity."""
    search = {"metric": "cosine", "queries": "all", "candidates": "all"}
    return _add_state_fields(document, {"counts", "delta", "gamma"}, {"glove_search": search})


def _add_pooled_position(document: JsonObject) -> JsonObject:
    """The RDE of release 0.1.0 always read the hidden state of the first token."""
    return _add_state_fields(document, {"anchors", "axes", "precisions"}, {"pooled_position": 0})


def _add_state_fields(document: JsonObject, state_keys: set[str], fields: JsonObject) -> JsonObject:
    """Add the missing `fields` to a detector's state, if it has all of `state_keys`.

    The keys identify the algorithm even where the stored class is a user's subclass of it.
    """
    match document:
        case {"detector": {"state": dict(state)} as detector} if state.keys() >= state_keys:
            return document | {"detector": {**detector, "state": fields | state}}
    return document


# A migration runs before validation, so it must pass a damaged document through.
_MIGRATIONS: dict[tuple[DocumentKind, int], list[Callable[[JsonObject], JsonObject]]] = {
    ("result", 1): [_add_run_id, _add_is_control],
    ("record", 1): [_add_untested_reason, _add_error_and_source_id],
    ("detector", 1): [_add_glove_search, _add_pooled_position],
}
