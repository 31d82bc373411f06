"""Copies a run's fitted detector and all its models into a directory that `load_detector` reads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from redherring.core.recipes import HARD_NEGATIVES_KEY, MODEL_DIRECTORY_KEY
from redherring.core.types import split_pair
from redherring.deployment.fitted_detector import (
    DEFENSE_MODEL_DIRECTORY,
    DETECTOR_MODEL_DIRECTORY,
    FittedDetector,
)
from redherring.deployment.stored_classifier import CLASSIFIER_DIRECTORY, load_stored_checkpoint
from redherring.models.state_models import locate_state_model
from redherring.storage.files import write_json, write_json_lines
from redherring.storage.run_directories import DETECTOR_FILE
from redherring.storage.run_result import Run
from redherring.storage.schemas import StoredDetector


def export_detector(
    run_directory: Path, fitted: FittedDetector, classifier: Any, output_directory: Path
) -> None:
    """Write `fitted`, the detector of `run_directory`, to the existing `output_directory`.

    `classifier` is the new location of a checkpoint that has moved, or None.
    """
    stored = StoredDetector.load(run_directory / DETECTOR_FILE)
    description, fitted = stored.classifier.to_json(), fitted.merge_defense()
    if stored.classifier.checkpoint:
        model = load_stored_checkpoint(stored.classifier, classifier, run_directory)
        model.model_directory.copy(output_directory / CLASSIFIER_DIRECTORY)
        description["checkpoint"] = CLASSIFIER_DIRECTORY
    if MODEL_DIRECTORY_KEY in (state := fitted.defense_state):
        locate_state_model(state).copy(output_directory / DEFENSE_MODEL_DIRECTORY)
        state = state | {MODEL_DIRECTORY_KEY: DEFENSE_MODEL_DIRECTORY}
        fitted = replace(fitted, defense_state=state)
    content = replace(fitted, earlier_states=()).to_json(description, stored.seed)
    settings = content["detector"]["settings"]
    for setting, source in fitted.recipe.locate_models().items():
        name = setting + (source.suffix if source.is_file() else "")
        (output_directory / DETECTOR_MODEL_DIRECTORY).mkdir(exist_ok=True)
        source.copy(output_directory / DETECTOR_MODEL_DIRECTORY / name)
        settings[setting] = f"{DETECTOR_MODEL_DIRECTORY}/{name}"
        if settings.get("revision"):  # which applies only to a hub id
            settings["revision"] = None
    write_json(output_directory / DETECTOR_FILE, content)


def export_texts(run: Run, fitted: FittedDetector, output_directory: Path) -> dict[str, int]:
    """Write the harmless texts that `run` crafted to `output_directory`. Return each file's length.

    Those of the evaluation part have their own file, since a model must not be trained on them.
    """
    successes = run.list_false_alarms()
    texts_by_file = {
        "hard_negatives.jsonl": fitted.defense_state.get(HARD_NEGATIVES_KEY, []),
        "false_alarms.jsonl": [r.input_after for r in successes if r.meaning_kept is not False],
    }
    rows = {
        name: list(map(_build_row, dict.fromkeys(texts))) for name, texts in texts_by_file.items()
    }
    for name in filter(rows.get, rows):
        write_json_lines(output_directory / name, rows[name])
    return {name: len(file_rows) for name, file_rows in rows.items() if file_rows}


def _build_row(joined: str) -> dict[str, str]:
    parts = split_pair(joined)
    columns = {"text": parts} if isinstance(parts, str) else {"context": parts[0], "text": parts[1]}
    return columns | {"label": "harmless"}
