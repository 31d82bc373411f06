"""Runs each distinct input through a model once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain

import numpy as np

from redherring.core.types import Floats


class LogitCache:
    """Keeps outputs under their inputs' 64-bit hashes, so long inputs are not kept alive.

    It is emptied before a call once it holds more than `size` outputs.
    """

    def __init__(self, size: int = 500_000) -> None:
        self.computed_count = 0
        self._size = size
        self._slots: dict[int, int] = {}
        self._outputs = np.empty((0, 0))

    def get_outputs[Input: Hashable](
        self, inputs: Iterable[Input], compute: Callable[[Iterator[Input]], Floats], salt: int = 0
    ) -> Floats:
        """Return one row for each of `inputs`. Calls with another `salt` share no outputs.

        `compute` reads the uncached inputs lazily, so producing them can overlap with its work.
        """
        if len(self._slots) > self._size:
            self._slots.clear()
        slots, known_count = self._slots, len(self._slots)
        indices: list[int] = []

        def find_uncached() -> Iterator[Input]:
            count = known_count
            for value in inputs:
                indices.append(slot := slots.setdefault(hash(value) ^ salt, count))
                if slot == count:
                    count += 1
                    yield value

        try:
            uncached = find_uncached()
            if (first := next(uncached, None)) is not None:
                self._store_outputs(compute(chain([first], uncached)), known_count)
        except BaseException:
            slots.clear()  # some have no output
            raise
        return self._outputs[indices]

    def _store_outputs(self, outputs: Floats, start: int) -> None:
        end = start + len(outputs)
        if end > len(self._outputs):
            self._outputs = np.resize(self._outputs, (2 * end, outputs.shape[1]))
        self._outputs[start:end] = outputs
        self.computed_count += len(outputs)
