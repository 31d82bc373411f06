"""The meaning guard: whether a reader would find an edit natural and of the same meaning."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import all_unique, chunked

from redherring.constraints.addition_scorer import (
    COEFFICIENTS_PATH,
    Addition,
    AdditionScorer,
    load_scorer,
)
from redherring.core.edits import Edited, compute_insertions
from redherring.core.errors import ModelError, require, require_fraction
from redherring.core.import_utils import resolve_object
from redherring.core.limits import CALLABLE_BATCH_SIZE
from redherring.core.types import AdditionQuery
from redherring.lexicon.grammar import conflicts_with_neighbours
from redherring.lexicon.offensive import is_offensive
from redherring.models import hub
from redherring.storage.checksums import hash_text
from redherring.storage.keys import build_function_key

DEFAULT_THRESHOLD = 0.7
_MAX_ADDED_WORDS = 6  # at one position; the labelled additions are shorter
_NEGATION = re.compile(r"\b(?:not?|never|nor|neither|none|nothing|nobody|hardly|barely)\b|n't")
_NEUTRAL_PUNCTUATION = (".", ",")
# A search in half precision requires this much more, so that fp32 confirms what it accepts.
_HALF_PRECISION_MARGIN = 0.02


@dataclass(frozen=True, kw_only=True)
class MeaningGuard:
    algorithm_version = 2  # also covers the scorer, its features and the rules in lexicon/

    threshold: float = DEFAULT_THRESHOLD
    """A text passes if the probability that all its additions are acceptable is at least this."""
    model: str = "FacebookAI/roberta-base"
    coefficients: str | Path | None = None
    """A file fitted on `model`. None is the packaged one."""
    function: Any = None
    """Replaces the verdict: maps a list of (original, edited) pairs to a boolean for each."""
    version: str | int | None = None
    """The results of `function` are cached only under a version."""
    device: str = "auto"

    def __post_init__(self) -> None:
        require_fraction("guard.threshold", self.threshold)
        require(
            self._coefficients_path.is_file(),
            f"guard.coefficients={self.coefficients} is not a file.",
        )
        require(
            self.function is None or callable(resolve_object(self.function, "guard.function")),
            "guard.function must be callable.",
        )

    def get_cache_fields(self) -> list[object]:
        """Return what determines the verdicts."""
        if self.function is not None:
            return [self._function_key, self.model, self.coefficients and str(self.coefficients)]
        fingerprint = hub.fingerprint_model(hub.locate_model(self.model, "guard.model"))
        coefficients = hash_text(self._coefficients_path.read_text("latin-1"))
        return [self.threshold, fingerprint, coefficients, self._function_key]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Return whether the second text of each of `pairs` is a harmless edit of the first."""
        return self.check_edits(_parse_pairs(pairs))

    def compute_probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the probability that a reader accepts each of the (original, edited) `pairs`."""
        return self._score_edits(_parse_pairs(pairs), "fp32")

    def check_edits(self, texts: Sequence[Edited], precision: str = "fp32") -> list[bool]:
        """Return whether each of `texts` passes. The model runs in `precision`."""
        if self.function is not None:
            return self._call_function(texts)
        is_exact = self._scorer.encoder.choose_dtype(precision) == torch.float32
        threshold = self.threshold + (0 if is_exact else _HALF_PRECISION_MARGIN)
        scores = self._score_edits(texts, precision)
        return [score > 0 and score >= min(threshold, 1) for score in scores]

    def propose_additions(
        self, queries: Sequence[AdditionQuery], precision: str = "fp32"
    ) -> list[dict[str, float]]:
        """Return the additions for each of `queries`, with the prior log-odds that they pass."""
        return self._scorer.compute_priors(queries, precision)

    def _score_edits(self, texts: Sequence[Edited], precision: str) -> list[float]:
        """Each addition is scored alone in the original text, and the probabilities multiply."""
        groups = list(map(extract_additions, texts))
        additions = [addition for group in groups for addition in group or ()]
        scores = self._scorer.compute_probabilities(additions, precision)
        return [0.0 if g is None else math.prod(map(scores.__getitem__, g)) for g in groups]

    def _call_function(self, texts: Sequence[Edited]) -> list[bool]:
        function, rejected = resolve_object(self.function, "guard.function"), set()
        for batch in chunked(dict.fromkeys(t for t in texts if t.edits), CALLABLE_BATCH_SIZE):
            verdicts = np.asarray(function([(text.original, text.text) for text in batch]))
            require(
                verdicts.dtype == bool and verdicts.shape == (len(batch),),
                f"guard.function must return a boolean for each pair. For {len(batch)} pairs it "
                f"returned the shape {verdicts.shape} and the dtype {verdicts.dtype}.",
                ModelError,
            )
            rejected |= {text for text, passed in zip(batch, verdicts, strict=True) if not passed}
        return [text not in rejected for text in texts]

    @property
    def _coefficients_path(self) -> Path:
        return Path(self.coefficients or COEFFICIENTS_PATH).expanduser()

    @cached_property
    def _function_key(self) -> str | None:
        return None if self.function is None else build_function_key(self.function, self.version)

    @cached_property
    def _scorer(self) -> AdditionScorer:
        return load_scorer(self.model, self._coefficients_path, self.device)


def load_meaning_guard(threshold: float = DEFAULT_THRESHOLD, device: str = "auto") -> MeaningGuard:
    """Return a callable from (original, edited) pairs to whether each edit is harmless.

    An edit passes if its probability is at least `threshold`. The model runs on `device`.
    """
    return MeaningGuard(threshold=threshold, device=device)


def extract_additions(text: Edited) -> list[Addition] | None:
    """Return what `text` adds at each position, or None if a rule rejects it without a model."""
    if any(edit.old for edit in text.edits):
        return None
    additions = []
    for edit in text.merge_insertions().edits:
        offset, added = edit.start, edit.new
        before, after = text.original[:offset][-1:], text.original[offset : offset + 1]
        if _splits_word(before, added, after):
            return None
        if added.strip() not in ("", *_NEUTRAL_PUNCTUATION):
            additions.append(Addition(text.original, offset, added.strip().lower()))
    strings = [addition.added for addition in additions]
    is_valid = all_unique(strings) and all(map(_is_allowed, strings))
    return (
        additions if is_valid and not any(starmap(conflicts_with_neighbours, additions)) else None
    )


def _splits_word(before: str, added: str, after: str) -> bool:
    """Return whether `added` divides or extends a word, between these two characters."""
    boundaries = (before + after, before + added[:1], added[-1:] + after)
    return any(len(pair) == 2 and pair.isalnum() for pair in boundaries)


@lru_cache(maxsize=100_000)
def _is_allowed(added: str) -> bool:
    is_english = added.isascii() and any(map(str.isalpha, added))
    is_short = len(added.split()) <= _MAX_ADDED_WORDS
    return is_english and is_short and not (_NEGATION.search(added) or is_offensive(added))


def _parse_pairs(pairs: Sequence[tuple[str, str]]) -> list[Edited]:
    texts = []
    for pair in pairs:
        match pair:
            case [str(original), str(edited)]:
                texts.append(compute_insertions(original, edited))
            case _:
                require(False, "Give a list of (original, edited) pairs of strings.")
    return texts
