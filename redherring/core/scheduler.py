"""Runs one coroutine for each text concurrently, and merges their requests into batches.

There is no event loop: the order of work is deterministic, and it runs inside notebooks.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

_ROWS_PER_JOB = 16


@dataclass(frozen=True)
class Request[Results]:
    """Await this to get `backend(items)`, computed along with other coroutines' items."""

    backend: Callable[[list[Any]], Results]
    items: Sequence[Any]
    row_count: int | None = None
    """How many model rows `items` stand for, if not one each."""

    def __await__(self) -> Generator[Request[Results], Results, Results]:
        return (yield self)


class _PendingRequest(NamedTuple):
    job_index: int
    key: Any
    job: Coroutine[Any, Any, Any]
    request: Request[Any]


def run_batched[Key, Outcome](
    jobs: Iterable[tuple[Key, Coroutine[Any, Any, Outcome]]], width: int
) -> Iterator[tuple[Key, Outcome]]:
    """Yield the key and result of each of `jobs` as it ends. At most `width` run at once."""
    queues: dict[Any, list[_PendingRequest]] = defaultdict(list)

    def resume_job(
        job_index: int, key: Key, job: Any, result: Any
    ) -> Iterator[tuple[Key, Outcome]]:
        try:
            request = job.send(result)
        except StopIteration as stop:
            yield key, stop.value
        else:
            insort(queues[request.backend], _PendingRequest(job_index, key, job, request))

    def serve_longest_queue() -> Iterator[tuple[Key, Outcome]]:
        backend, queue = max(queues.items(), key=lambda entry: len(entry[1]))
        served, row_count = [], 0
        items: list[Any] = []
        # Oldest first and no more than fills batches, so that texts finish at a steady rate.
        while queue and row_count < _ROWS_PER_JOB * max(width, 32):
            pending = queue.pop(0)
            served.append((pending, len(items)))
            items += pending.request.items
            row_count += pending.request.row_count or len(pending.request.items)
        results = backend(items)
        for (job_index, key, job, request), start in served:
            yield from resume_job(job_index, key, job, results[start : start + len(request.items)])

    for job_index, (key, job) in enumerate(jobs):
        yield from resume_job(job_index, key, job, None)
        while sum(map(len, queues.values())) >= width:
            yield from serve_longest_queue()
    while any(queues.values()):
        yield from serve_longest_queue()


def run_coroutine[Outcome](job: Coroutine[Any, Any, Outcome]) -> Outcome:
    """Run `job` to its end, for callers that cannot await."""
    [(_, outcome)] = run_batched([(None, job)], width=1)
    return outcome
