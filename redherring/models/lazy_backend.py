"""Defers loading a classifier until it is run, which a fully cached job never does."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch

from redherring.models.backends.architectures import get_architecture
from redherring.models.backends.transformers import TransformersBackend


class BackendSummary(NamedTuple):
    """What a job needs to know about a model without running it, as JSON values."""

    unknown_token: str
    is_packed: bool
    token_limit: int
    prefix: str


class LazyBackend:
    def __init__(
        self, load: Callable[[], TransformersBackend], summary: BackendSummary, device: torch.device
    ) -> None:
        """`load` is called at most once, and returns the backend of `summary` on `device`."""
        self._load, self.summary, self.device = load, summary, device

    @classmethod
    def from_loaded(cls, backend: TransformersBackend) -> LazyBackend:
        encoder = backend.encoder
        summary = BackendSummary(
            unknown_token=encoder.tokenizer.unk_token or "[UNK]",
            is_packed=get_architecture(backend.model.config) is not None,
            token_limit=encoder.limit,
            prefix=encoder.prefix,
        )
        return cls(lambda: backend, summary, backend.model.device)

    @cached_property
    def loaded(self) -> TransformersBackend:
        return self._load()
