"""Groups token rows into batches, and runs a model on them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch

from redherring.core import progress
from redherring.models.rows import TOKEN_BYTES, Row

type RunBatch = Callable[[list[Row]], torch.Tensor]

_CPU_BATCH_TOKENS = 1024  # keeps activations in the processor's cache
_GPU_BATCH_TOKENS = 65536
_POOL_TOKENS = 131072  # rows are sorted within a pool, and a GPU waits for the first one
_CPU_FEW_SEARCHES, _CPU_FEW_ROWS = 8, 4
_BATCHES_PER_ROUND = 4  # so that a part-filled last batch costs little


def choose_search_width(device: torch.device, rows_per_query: int = 1) -> int:
    """Enough concurrent searches to fill batches, and no more: a stop loses those in flight."""
    max_width = 32 if device.type == "cpu" else 4096
    return max(2, min(max_width, _BATCHES_PER_ROUND * max_width // max(rows_per_query, 1)))


def is_underfilled(device: torch.device, search_count: int, rows_per_query: int) -> bool:
    """Whether one query from each of `search_count` searches leaves `device` partly idle.

    On a CPU, a call with a few rows spends about half of its time on reading the weights.
    """
    is_small = search_count <= _CPU_FEW_SEARCHES and rows_per_query <= _CPU_FEW_ROWS
    return device.type != "cpu" or is_small


def run_in_batches(run: RunBatch, rows: Iterable[Row], device: torch.device) -> torch.Tensor:
    """Return the outputs of `run` in the order of `rows`, in fp32 on the CPU.

    `rows` is read lazily and nothing waits for a GPU until the end, so the host prepares the
    next pool of rows while the device computes.
    """
    budget = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
    outputs, orders, row_count = [], [], 0
    with torch.inference_mode():
        for pool in _collect_pools(rows):
            lengths = np.fromiter(map(len, pool), np.int64, len(pool)) // TOKEN_BYTES
            order = lengths.argsort(kind="stable")
            pool.sort(key=len)
            for batch in split_by_tokens(lengths[order].tolist(), budget):
                outputs.append(_run_halving_on_overflow(run, pool[batch]))
                progress.count_rows(batch.stop - batch.start)
            orders.append(order + row_count)
            row_count += len(pool)
        by_length = torch.cat(outputs).float().cpu().numpy()
    in_order = np.empty_like(by_length)
    in_order[np.concatenate(orders)] = by_length
    return torch.from_numpy(in_order)


def split_by_tokens(lengths: Sequence[int], budget: int) -> Iterator[slice]:
    """Cut ascending `lengths` into batches of at most `budget` tokens once padded, or one row."""
    start = 0
    while start < len(lengths):
        stop = _find_batch_end(lengths, start, budget)
        yield slice(start, stop)
        start = stop


def _find_batch_end(lengths: Sequence[int], start: int, budget: int) -> int:
    def count_padded_tokens(last: int) -> int:
        return (last - start + 1) * lengths[last]

    return bisect_right(range(len(lengths)), budget, start + 1, key=count_padded_tokens)


def _collect_pools(rows: Iterable[Row]) -> Iterator[list[Row]]:
    pool, size, max_size = [], 0, _POOL_TOKENS * TOKEN_BYTES
    for row in rows:
        pool.append(row)
        size += len(row)
        if size >= max_size:
            yield pool
            pool, size = [], 0
    if pool:
        yield pool


def _run_halving_on_overflow(run: RunBatch, rows: list[Row]) -> torch.Tensor:
    try:
        return run(rows)
    except torch.OutOfMemoryError:
        if len(rows) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    middle = len(rows) // 2
    return torch.cat([_run_halving_on_overflow(run, r) for r in (rows[:middle], rows[middle:])])
