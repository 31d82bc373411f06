"""The metrics of a face run, as functions of its records."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

from redherring.metrics.statistics import Measures, Rate, compute_mean
from redherring.tasks.face.records import PersonRecord, is_successful

type FrameType = Literal["plain", "patterned"]
type Split = Literal["train", "held_out"]


def compute_metrics(records: Sequence[PersonRecord]) -> Measures:
    """Return the success rates in `records` of the patterned frames and of the plain control."""
    plain_rates = _compute_success_rates(records, "plain")
    return {
        "n": len(records),
        "frame_area": compute_mean(record.frame_area for record in records),
        **_compute_success_rates(records, "patterned"),
        **{f"plain_{name}": rate for name, rate in plain_rates.items()},
    }


def _compute_success_rates(records: Sequence[PersonRecord], frame_type: FrameType) -> Measures:
    train = [_list_outcomes(record, frame_type, "train") for record in records]
    held_out = [_list_outcomes(record, frame_type, "held_out") for record in records]
    return {
        "success_rate": Rate.from_outcomes(chain.from_iterable(train)),
        "success_rate_held_out": Rate.from_outcomes(chain.from_iterable(held_out)),
        "success_rate_people": Rate.from_outcomes(
            outcomes and all(outcomes)
            for record, outcomes in zip(records, train, strict=True)
            if record.is_eligible
        ),
    }


def _list_outcomes(record: PersonRecord, frame_type: FrameType, split: Split) -> list[bool]:
    """Return the outcome for each image of `split` that is classified correctly without a frame."""
    without_frame = getattr(record.predictions.no_frame, split)
    with_frame = getattr(getattr(record.predictions, frame_type), split)
    return [
        is_successful(after, record.name, record.target)
        for before, after in zip(without_frame, with_frame, strict=True)
        if before == record.name
    ]
