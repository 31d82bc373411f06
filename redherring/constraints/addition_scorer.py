"""The probability that a reader accepts one addition: a logistic regression on RoBERTa's states."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import chunked
from pydantic import BaseModel, ValidationError
from scipy.special import expit

from redherring.core.errors import ConfigError, ModelError, require
from redherring.core.types import AdditionQuery, Floats
from redherring.models import hub
from redherring.models.addition_encoder import AdditionEncoder, Position
from redherring.models.dtype_cache import DtypeCache

COEFFICIENTS_PATH = Path(__file__).with_name("coefficients.json")
"""Stored runs are verified with this file, so a refit after a release needs another name."""
_CACHED_ADDITION_COUNT = 200_000
_ADDITIONS_PER_CALL = 512  # bounds the memory of their features


class Addition(NamedTuple):
    """`added` is inserted at the character `offset` of `text`."""

    text: str
    offset: int
    added: str


class Regression(BaseModel):
    weights: list[float]
    bias: float


class Coefficients(BaseModel):
    """The file that `python -m studies.insertions.fit` writes."""

    model_checksum: float
    layer: int
    prior: Regression
    """On the prior features alone, to rank candidates without a forward pass for each."""
    full: Regression


def load_scorer(model: str, coefficients_path: Path, device: str) -> AdditionScorer:
    """Return the shared scorer of `model` and the file at `coefficients_path`, on `device`."""
    directory = hub.locate_model(model, "guard.model")
    fingerprint = hub.fingerprint_model(directory)
    return _load_cached(directory, fingerprint, coefficients_path.read_bytes(), device)


@lru_cache(maxsize=1)
def _load_cached(directory: Path, _fingerprint: str, content: bytes, device: str) -> AdditionScorer:
    try:
        coefficients = Coefficients.model_validate_json(content)
    except ValidationError as error:
        raise ConfigError(f"guard.coefficients is not a coefficient file: {error}") from error
    encoder = AdditionEncoder(directory, coefficients.layer, device)
    require(
        np.isclose(encoder.checksum, coefficients.model_checksum, rtol=1e-4),
        f"guard.coefficients were fitted on another model than guard.model, {directory}.",
        ModelError,
    )
    return AdditionScorer(encoder, coefficients)


def compute_features(
    encoder: AdditionEncoder, additions: Sequence[tuple[Position, str]], precision: str
) -> tuple[Floats, Floats]:
    """Return the prior features and the context features of `additions`, run in `precision`."""
    predictions = encoder.predict_masks([position for position, _ in additions], precision)
    pairs = zip(predictions, additions, strict=True)
    prior = [encoder.compute_prior_features(p, [added]) for p, (_, added) in pairs]
    return np.concatenate(prior), encoder.compute_context_features(additions, precision)


class AdditionScorer:
    def __init__(self, encoder: AdditionEncoder, coefficients: Coefficients) -> None:
        self.encoder, self._coefficients = encoder, coefficients
        self._prior_weights = np.array(coefficients.prior.weights, np.float32)
        self._full_weights = np.array(coefficients.full.weights, np.float32)
        self._probabilities: DtypeCache[Addition, float] = DtypeCache(_CACHED_ADDITION_COUNT)

    def compute_probabilities(
        self, additions: Sequence[Addition], precision: str
    ) -> dict[Addition, float]:
        """Return the probability that each of `additions` is acceptable, run in `precision`."""

        def score_additions(missing: list[Addition]) -> Iterator[float]:
            for batch in chunked(missing, _ADDITIONS_PER_CALL):
                encoded = [(self.encoder.encode_position(t, i), added) for t, i, added in batch]
                features = np.hstack(compute_features(self.encoder, encoded, precision))
                logits = features @ self._full_weights + self._coefficients.full.bias
                yield from expit(logits).tolist()

        dtype = self.encoder.choose_dtype(precision)
        probabilities = self._probabilities.get_or_compute(dtype, additions, score_additions)
        return dict(zip(additions, probabilities, strict=True))

    def compute_priors(
        self, queries: Sequence[AdditionQuery], precision: str
    ) -> list[dict[str, float]]:
        """Return the model's words and each query's phrases, with their prior log-odds."""
        encoder = self.encoder
        positions = [encoder.encode_position(query.text, query.offset) for query in queries]
        priors = []
        for query, prediction in zip(
            queries, encoder.predict_masks(positions, precision), strict=True
        ):
            additions = [*(encoder.words[i] for i in prediction.word_indices), *query.phrases]
            features = encoder.compute_prior_features(prediction, additions)
            logits = features @ self._prior_weights + self._coefficients.prior.bias
            priors.append(dict(zip(additions, logits.tolist(), strict=True)))
        return priors
