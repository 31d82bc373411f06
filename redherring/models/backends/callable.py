"""A user's Python callable, or scikit-learn pipeline, as a classifier."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from more_itertools import chunked

from redherring.core import progress
from redherring.core.errors import ModelError, require
from redherring.core.limits import CALLABLE_BATCH_SIZE
from redherring.core.types import Floats, get_default_window, split_pair
from redherring.models.backends import callable_labels
from redherring.models.backends.callable_outputs import OutputFormat
from redherring.models.logit_cache import LogitCache


class CallableClassifier:
    """The callable maps a list of texts to a number, a row of numbers or labels for each."""

    def __init__(
        self,
        function: Any,
        probe: Sequence[str],
        fingerprint: str,
        classes: Sequence[object] | None = None,
        unknown_token: str = "[UNK]",
        device: str = "auto",
        *,
        outputs: str | None = None,
        label: str | int | None = None,
        batch_size: int = CALLABLE_BATCH_SIZE,
        window_size: int | None = None,
    ) -> None:
        """`probe` is a few texts, whose outputs give the column count.

        conf/classifier/custom.yaml describes the other parameters.
        """
        self._function, self._batch_size, self._window_size = function, batch_size, window_size
        returned = _call_function(function, probe[:batch_size])
        if classes is None:
            first_output = returned[0] if isinstance(returned, list) and returned else None
            classes = callable_labels.find_class_names(function, first_output)
        probe_outputs = _convert_outputs(returned, probe[:batch_size], classes)
        column_count = probe_outputs.shape[1]
        if classes is None:
            classes = range(max(column_count, 2))
        self.output_format = OutputFormat(outputs, column_count, tuple(map(str, classes)), label)
        self.output_format.convert_to_logits(probe_outputs)  # validates them before any work
        self.classes = self.output_format.classes
        self.fingerprint, self.unknown_token, self.device = fingerprint, unknown_token, device
        self._cache = LogitCache()

    @property
    def computed_row_count(self) -> int:
        return self._cache.computed_count

    def __call__(self, texts: Sequence[str]) -> Floats:
        logits = self._cache.get_outputs(texts, self._compute_logits)
        return logits.reshape(len(texts), len(self.classes))

    def measure_seconds(self, texts: Sequence[str]) -> float:
        start_time = time.perf_counter()
        self._compute_logits(texts)
        return time.perf_counter() - start_time

    def get_window(self, text: str) -> range:
        """Return the offsets in `text` that may be edited. The callable gets the whole text."""
        return get_default_window(text, self._window_size)

    def _compute_logits(self, texts: Iterable[str]) -> Floats:
        logits = []
        for batch in chunked(texts, self._batch_size):
            outputs = call_classifier(self._function, batch, self.output_format.names)
            logits.append(self.output_format.convert_to_logits(outputs))
            progress.count_rows(len(batch))
        return np.concatenate(logits)


def call_classifier(
    classifier: Any, texts: Sequence[str], classes: Sequence[object] | None = None
) -> Floats:
    """Return the outputs of `classifier` for `texts`. Labels become a column for each class."""
    return _convert_outputs(_call_function(classifier, texts), texts, classes)


def _call_function(classifier: Any, texts: Sequence[str]) -> Any:
    function = getattr(classifier, "predict_proba", classifier)
    require(
        callable(function),
        f"The classifier is a {type(classifier).__name__}, which is neither callable nor has "
        "predict_proba.",
    )
    returned = callable_labels.request_all_labels(function)([split_pair(text) for text in texts])
    return returned.tolist() if hasattr(returned, "tolist") else returned


def _convert_outputs(
    returned: Any, texts: Sequence[str], classes: Sequence[object] | None
) -> Floats:
    contract = "The classifier must return one number, one row of numbers or labels for each text"
    try:
        outputs = np.array(returned, float)
    except (TypeError, ValueError) as error:
        entries = returned if isinstance(returned, list | tuple) else [None]
        scores = list(filter(None, map(callable_labels.read_label_scores, entries)))
        if len(scores) < len(entries):
            raise ModelError(f"{contract}, but it returned {returned!r:.80}.") from error
        outputs = np.array([callable_labels.convert_to_row(row, classes) for row in scores])
    require(
        outputs.ndim in (1, 2) and len(outputs) == len(texts) and outputs.size,
        f"{contract}. For {len(texts)} texts it returned shape {outputs.shape}.",
        ModelError,
    )
    outputs = outputs.reshape(len(texts), -1)
    for row in np.flatnonzero(~np.isfinite(outputs).all(axis=1))[:1].tolist():
        raise ModelError(f"The classifier gave NaN or infinity for {texts[row]!r:.80}.")
    return outputs
