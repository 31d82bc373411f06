"""The stored records of a speech run. This module needs no extra."""

from typing import Annotated

from pydantic import Field

from redherring.storage.run_result import Item
from redherring.tasks.item_records import ItemRecord

UNFILTERED = "clean"
"""The key, beside the filter names, of the transcript of an unfiltered clip."""


class ClipRecord(ItemRecord):
    """The attack on one clip. A distortion is None if the attack changed no sample."""

    target: Annotated[str, Field(alias="target")]
    original_transcript: Annotated[str, Field(alias="heard_before")]
    first_stage_transcript: Annotated[str, Field(alias="heard_first_stage")]
    first_stage_distortion_db: Annotated[float | None, Field(alias="distortion_db_first_stage")]
    transcript: Annotated[str, Field(alias="heard")]
    distortion_db: Annotated[float | None, Field(alias="distortion_db")]
    search_seconds: Annotated[float, Field(alias="seconds")]

    @property
    def is_success(self) -> bool:
        return self.transcript == self.target

    @property
    def is_first_stage_success(self) -> bool:
        return self.first_stage_transcript == self.target


class DefendedClipRecord(ClipRecord):
    """The attack on one clip, replayed through the filters and the detector."""

    reference_transcript: Annotated[str, Field(alias="said")]
    clean_transcripts: Annotated[dict[str, str], Field(alias="heard_whole")]
    """Of the whole clean clip, under `UNFILTERED` and each filter name."""
    filtered_transcripts: Annotated[dict[str, str], Field(alias="heard_filtered")]
    """Of the attacked samples, by filter name."""
    flagged_before: Annotated[bool, Field(alias="flagged_before")]
    flagged_after: Annotated[bool, Field(alias="flagged_after")]


def parse_clip_record(item: Item) -> ClipRecord:
    """Return the record in `item`, a row of the items.jsonl of an attack or defend run."""
    return (DefendedClipRecord if "said" in item else ClipRecord).from_item(item)
