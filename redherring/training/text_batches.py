"""Groups labelled texts into training batches."""

import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from redherring.core.types import Example
from redherring.models import batching
from redherring.models.backends.transformers import pad_rows
from redherring.models.rows import Row, count_tokens
from redherring.models.tokens import Encoder
from redherring.training.config import TrainingConfig

_SORT_POOL_SIZE = 1024  # the number of texts that are sorted by length together


class TextBatch(NamedTuple):
    rows: list[Row]
    labels: list[int]

    def to_tensors(self, tokenizer: Any, model_config: Any) -> tuple[dict[str, Tensor], Tensor]:
        """Return the inputs, padded as `tokenizer` and `model_config` require, and the labels."""
        arrays = pad_rows(self.rows, tokenizer, model_config)
        inputs = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return inputs, torch.tensor(self.labels)


def generate_batches(
    examples: Sequence[Example], encoder: Encoder, training: TrainingConfig, seed: int
) -> Iterator[TextBatch]:
    """Yield `training.epochs` epochs of `examples`, tokenized by `encoder`, shuffled by `seed`.

    The rows of a batch have similar lengths, which minimizes padding.
    """
    rng = random.Random(seed)
    for _ in range(training.epochs):
        shuffled = rng.sample(examples, len(examples))
        for start in range(0, len(shuffled), _SORT_POOL_SIZE):
            pool = shuffled[start : start + _SORT_POOL_SIZE]
            batches = _batch_by_length(pool, encoder, training.batch_tokens)
            yield from rng.sample(batches, len(batches))


def _batch_by_length(
    examples: Sequence[Example], encoder: Encoder, batch_tokens: int
) -> list[TextBatch]:
    encoded = encoder([example.input for example in examples])
    order = sorted(range(len(examples)), key=lambda index: len(encoded[index]))
    rows, labels = [encoded[i] for i in order], [examples[i].label for i in order]
    slices = batching.split_by_tokens(list(map(count_tokens, rows)), batch_tokens)
    return [TextBatch(rows[batch_slice], labels[batch_slice]) for batch_slice in slices]
