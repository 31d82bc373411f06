"""Loads a run's detector for use outside an experiment."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from redherring.core.errors import DataError, require
from redherring.core.types import Detector, Verdict, join_inputs
from redherring.deployment.fitted_detector import FittedDetector
from redherring.deployment.stored_classifier import load_stored_classifier
from redherring.storage.run_directories import DETECTOR_FILE
from redherring.storage.schemas import StoredDetector


def load_detector(
    run_folder: str | os.PathLike[str],
    classifier: Any = None,
    detector: Any = None,
    defense: Any = None,
) -> Callable[[Sequence[str | tuple[str, str]]], list[Verdict]]:
    """Return the fitted detector of the run in `run_folder`, with its defence.

    It maps texts to (flagged, score) pairs. Give `classifier` if the checkpoint has moved or is a
    callable. Give `detector` and `defense` if they are your own: each is the class, its module or
    the detector's callable, as an object or as a "module:name" string. For `detector=http`,
    `detector` is the URL, and a failed query raises `TransientError`.
    """
    run_directory = Path(run_folder)
    path = run_directory / DETECTOR_FILE
    message = f"{run_directory} has no {DETECTOR_FILE}. Give the directory of a run."
    require(path.is_file(), message, DataError)
    stored = StoredDetector.load(path)
    fitted = FittedDetector.from_json(stored.to_json(), run_directory, detector, defense)
    loaded: Detector | None = None

    def detect(texts: Sequence[str | tuple[str, str]]) -> list[Verdict]:
        nonlocal loaded
        if not (inputs := join_inputs(texts)):
            return []
        if loaded is None:  # a callable classifier is probed with the first texts
            model = load_stored_classifier(stored.classifier, classifier, inputs[:8], run_directory)
            loaded = fitted.load(model, stored.seed)
        return loaded(inputs)

    return detect
