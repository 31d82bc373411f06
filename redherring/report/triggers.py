"""Which added words and phrases most often lead to a false alarm."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from redherring.core.records import Record
from redherring.storage.run_result import Run


class Trigger(NamedTuple):
    addition: str
    """In lower case, without a comma or full stop at its ends."""
    false_alarms: int
    """The successes that hold it."""
    alone: int
    """Those in which it is the only addition."""
    example: Record


def find_triggers(run: Run) -> list[Trigger]:
    """Return the additions in the successes of `run`, commonest first.

    A defend run's are those against the undefended detector and against the defended one.
    """
    successes = {record.input_after: record for record in run.list_false_alarms()}
    records_by_addition = defaultdict(list)
    for record in sorted(successes.values(), key=_rank_example):
        for addition in _list_additions(record):
            records_by_addition[addition].append(record)
    triggers = (
        Trigger(addition, len(records), _count_sole_additions(records), records[0])
        for addition, records in records_by_addition.items()
    )
    return sorted(triggers, key=lambda t: (-t.false_alarms, -t.alone, t.addition))


def _list_additions(record: Record) -> list[str]:
    edits = record.edited.merge_insertions().edits
    return list(dict.fromkeys(e.new.strip(" ,.").lower() or e.new.strip() for e in edits))


def _rank_example(record: Record) -> tuple[bool, int, int]:
    return record.meaning_kept is False, len(record.edited.edits), len(record.edited.original)


def _count_sole_additions(records: Iterable[Record]) -> int:
    return sum(len(_list_additions(record)) == 1 for record in records)
