"""A user's Python callable as a detector."""

import inspect
from annotationlib import Format
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from more_itertools import chunked

from redherring.core.errors import ModelError, require, require_count
from redherring.core.import_utils import resolve_object
from redherring.core.limits import CALLABLE_BATCH_SIZE
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import probabilities
from redherring.core.types import Classifier, Detector, State, Verdict, join_inputs, split_pair
from redherring.detectors.outputs import EXPECTED_OUTPUT, LabelSetting, OutputParser
from redherring.models.backends.callable_labels import request_all_labels
from redherring.storage.keys import build_function_key


@dataclass(frozen=True, kw_only=True)
class CustomDetector(DetectorRecipe):
    ignores_seed = True
    algorithm_version = 1

    name: str = "custom"
    function: Any
    """Takes a list of texts. A `classifier` parameter receives a function to probabilities."""
    threshold: float | None = None
    """A score above this is a flag. None means 0.5, and requires scores from 0 to 1."""
    label: LabelSetting = None
    """The labels that mean a flag, if the function returns labels or a pipeline's output."""
    negative_label: LabelSetting = None
    """The other labels, if it returns only its top label and there are several of them."""
    batch_size: int = CALLABLE_BATCH_SIZE
    """The maximum number of texts per call."""
    version: str | int | None = None
    """Results are cached only under a version, since a callable's behaviour cannot be hashed."""
    is_fitted = False
    is_external = True

    def __post_init__(self) -> None:
        function = resolve_object(self.function, "detector.function")
        require(callable(function), f"The detector {self.function!r} is not callable.")
        require_count("detector.batch_size", self.batch_size)

    def get_cache_fields(self) -> Any:
        return [self._function_key, self.threshold, self.label, self.negative_label]

    @property
    def needs_classifier(self) -> bool:
        function = resolve_object(self.function, "detector.function")
        # Format.STRING, since an annotation may use a name imported only under TYPE_CHECKING.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        return "classifier" in signature.parameters

    def fit(self, evidence: Evidence) -> State:
        return {}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        function = request_all_labels(resolve_object(self.function, "detector.function"))
        parser = OutputParser(self.threshold, self.label, self.negative_label)
        if self.needs_classifier:
            function = partial(
                function, classifier=lambda texts: probabilities(classifier(join_inputs(texts)))
            )

        def detect_batch(texts: Sequence[str]) -> list[Verdict]:
            outputs = _convert_to_list(function([split_pair(text) for text in texts]))
            require(
                len(outputs) == len(texts),
                f"{EXPECTED_OUTPUT}. For {len(texts)} texts it returned {len(outputs)} values.",
                ModelError,
            )
            return list(map(parser.parse_verdict, outputs, texts, strict=True))

        return lambda texts: [
            verdict for batch in chunked(texts, self.batch_size) for verdict in detect_batch(batch)
        ]

    @cached_property
    def _function_key(self) -> str:
        return build_function_key(self.function, self.version)


def _convert_to_list(outputs: Any) -> list[Any]:
    try:
        return list(outputs.tolist() if hasattr(outputs, "tolist") else outputs)
    except TypeError as error:
        raise ModelError(f"{EXPECTED_OUTPUT}, but it returned {outputs!r:.80}.") from error
