"""The stored records of a face run. This module needs no extra."""

from typing import Annotated

from pydantic import Field

from redherring.storage.documents import Schema
from redherring.tasks.item_records import ItemRecord


class SplitPredictions(Schema):
    """The predicted name for each image of one person."""

    train: Annotated[list[str], Field(alias="optimised")]
    """The images on which the frame was optimized."""
    held_out: Annotated[list[str], Field(alias="held_out")]


class FramePredictions(Schema):
    no_frame: Annotated[SplitPredictions, Field(alias="bare")]
    plain: Annotated[SplitPredictions, Field(alias="plain")]
    patterned: Annotated[SplitPredictions, Field(alias="patterned")]


class PersonRecord(ItemRecord):
    """The attack on one person."""

    target: Annotated[str | None, Field(alias="target")]
    """The person to impersonate, or None when dodging."""
    frame_area: Annotated[float, Field(alias="frame_area")]
    predictions: Annotated[FramePredictions, Field(alias="seen")]
    is_eligible: Annotated[bool, Field(alias="eligible")] = True
    """Whether a training image is classified correctly without a frame. Absent in 0.1.0."""


def is_successful(prediction: str, wearer: str, target: str | None) -> bool:
    """Return whether `prediction` is `target` or, if that is None, anyone but `wearer`."""
    return prediction != wearer if target is None else prediction == target
