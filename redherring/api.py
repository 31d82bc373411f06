"""Audits from Python, without Hydra or MLflow."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from redherring.attacks.guided import Guided
from redherring.attacks.redherring import RedHerring
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core.errors import require
from redherring.core.limits import CALLABLE_BATCH_SIZE
from redherring.core.recipes import Attack, Defense, DetectorRecipe
from redherring.core.types import join_inputs
from redherring.core.validation import get_field_names, validate_fields
from redherring.data.custom import ListData
from redherring.data.splits import find_duplicates
from redherring.deployment.classifier_sources import CustomClassifier, NoClassifier, Transformer
from redherring.detectors.custom import CustomDetector
from redherring.detectors.outputs import LabelSetting
from redherring.models.capabilities import get_checkpoint
from redherring.models.naming import get_classifier_name
from redherring.report.html import render_run
from redherring.report.summary import summarize_run
from redherring.storage.record_schema import dump_record
from redherring.storage.run_result import GROUPS, Run
from redherring.tasks.seeds import Seeds
from redherring.tasks.text import commands
from redherring.tasks.text.experiment import Experiment
from redherring.tracking.settings import TrackingSettings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Audit:
    run: Run
    duplicates: Mapping[int, int] = field(default_factory=dict)
    """The index of each repeated text, with the index of its first occurrence."""

    @property
    def metrics(self) -> dict[str, float | None]:
        return self.run.metrics

    @property
    def intervals(self) -> dict[str, list[float]]:
        return self.run.intervals

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each text, as in examples.jsonl, by its index in `texts`."""
        import pandas as pd

        rows = {record.id: dump_record(record) for record in self.run.examples}
        rows |= {
            index: rows[first_index] | {"id": index}
            for index, first_index in self.duplicates.items()
            if first_index in rows
        }
        frame = pd.DataFrame(rows.values()).set_index("id").sort_index()
        return frame.assign(duplicate_of=pd.Series(self.duplicates, dtype="Int64"))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the run to the directory `folder`, for `redherring report`, `verify` and `log`."""
        self.run.save(Path(folder))

    def __repr__(self) -> str:
        return "\n".join(summarize_run(self.run))

    def _repr_html_(self) -> str:
        return render_run(self.run)


def audit(
    texts: Iterable[str | tuple[str, str]],
    classifier: Any,
    detector: Any,
    labels: Iterable[object] | None = None,
    *,
    attack: Attack | None = None,
    defense: Defense | None = None,
    classes: Sequence[object] | None = None,
    threshold: float | None = None,
    fit_on: str | None = None,
    outputs: str | None = None,
    label: str | int | None = None,
    batch_size: int = CALLABLE_BATCH_SIZE,
    window_size: int | None = None,
    positive_labels: Iterable[object] | None = None,
    detector_label: LabelSetting = None,
    ids: Iterable[object] | None = None,
    **settings: Any,
) -> Audit:
    """Attack `detector` on `texts`, and return the metrics and records.

    `classifier` is a hub id, a directory, a callable or None. `detector` is a callable or a recipe.
    `labels` has one value for each text, and `classes` lists those values in the classifier's
    order. `attack` is RedHerring by default. A recipe or `defense` is fitted on the built-in data
    set `fit_on`. A callable detector flags scores above `threshold`. `outputs`, `label`,
    `batch_size` and `window_size` say how a callable is called and read, and `settings` are those
    of the command line, such as `n`, `seed` and `seeds={"sample": 0}`.
    Texts with one of `positive_labels` give the catch rate, and are never attacked.
    `detector_label` is the label that means a flag, if a callable detector returns labels. Records
    keep `ids`, one for each text. Without a classifier, `attack` is Guided by default. See
    docs/python.md.
    """
    require(not isinstance(texts, str), "Give a list of texts, not one string.")
    require(not isinstance(positive_labels, str), "Give positive_labels as a list.")
    classes = _convert_to_list(classes)
    data = ListData(
        texts=list(texts),
        text_labels=_convert_to_list(labels),
        text_ids=_convert_to_list(ids),
        labels=classes,
        positive_labels=_convert_to_list(positive_labels),
        fit_on=fit_on,
    )
    text_count = settings.get("n", max(len(data.texts), 1))
    options = {"outputs": outputs, "batch_size": batch_size, "window_size": window_size}
    device = settings.get("device", "auto")
    components = {
        "classifier": _build_classifier(classifier, classes, label, options),
        "detector": _build_detector(detector, threshold, detector_label, batch_size),
        "attack": attack or (Guided() if classifier is None else RedHerring()),
        "defense": defense,
        "guard": MeaningGuard(device=device),
    }
    if callable(judge := settings.get("guard")) and not isinstance(judge, MeaningGuard):
        settings["guard"] = MeaningGuard(function=judge, device=device)
    if isinstance(seeds := settings.get("seeds"), Mapping):
        settings["seeds"] = Seeds(**validate_fields(Seeds, seeds, "seeds."))
    arguments = {"n": text_count, "n_score": text_count, **components, **settings}
    experiment = Experiment(dataset=data, **validate_fields(Experiment, arguments, ""))
    run = replace(commands.run_attack(experiment), config=_build_config(experiment))
    return Audit(run, find_duplicates(join_inputs(data.texts)))


def _convert_to_list(values: Iterable[object] | None) -> list[object] | None:
    return None if values is None else list(values)


def _build_detector(
    detector: Any, threshold: float | None, label: LabelSetting, batch_size: int
) -> DetectorRecipe:
    if not isinstance(detector, DetectorRecipe):
        return CustomDetector(
            function=detector, threshold=threshold, label=label, batch_size=batch_size
        )
    for name, value in (("threshold", threshold), ("detector_label", label)):
        require(
            value is None,
            f"{name}={value} applies only to a callable detector. "
            f"{type(detector).__name__} takes its settings in its constructor.",
        )
    return detector


def _build_classifier(
    classifier: Any,
    classes: Sequence[object] | None,
    label: str | int | None,
    callable_options: dict[str, Any],
) -> Transformer | CustomClassifier | NoClassifier:
    if classifier is None:
        require(
            (label, callable_options["outputs"], callable_options["window_size"]) == (None,) * 3,
            "label, outputs and window_size describe a classifier. Did you mean detector_label?",
        )
        return NoClassifier()
    if loaded := get_checkpoint(classifier):
        label = loaded.label_index if label is None else label
        classifier = loaded.model_directory
    if not isinstance(classifier, str | os.PathLike):
        return CustomClassifier(
            function=classifier, classes=classes, label=label, **callable_options
        )
    for name in ("outputs", "window_size"):
        require(callable_options[name] is None, f"{name} applies only to a callable classifier.")
    return Transformer(checkpoint=os.fspath(classifier), label=label)


def _build_config(experiment: Experiment) -> dict[str, Any]:
    """Return every setting of `experiment`, under the keys that the command line takes."""
    settings = {
        name: _serialize_value(getattr(experiment, name)) for name in get_field_names(experiment)
    }
    settings["classifier"]["name"] = get_classifier_name(settings["classifier"])
    groups = {group: settings[group] or {"name": "none"} for group in GROUPS}
    return settings | groups | {"tracking": asdict(TrackingSettings())}


def _serialize_value(value: Any) -> Any:
    """Return `value` as JSON. Any other object is only named: its repr may hold credentials."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.generic():
            return _serialize_value(value.item())
        case os.PathLike():
            return os.fspath(value)
        case list() | tuple():
            return [_serialize_value(item) for item in value]
        case Mapping():
            return {str(key): _serialize_value(item) for key, item in value.items()}
        case ListData():
            names = ("name", "labels", "positive_labels", "fit_on")
            return _serialize_value({name: getattr(value, name) for name in names})
    if is_dataclass(value) and not isinstance(value, type):
        settings = {name: getattr(value, name) for name in get_field_names(value)}
        if "function" in settings:
            settings["function"] = _get_import_path(settings["function"])
        return _serialize_value(settings)
    return _get_import_path(value)


def _get_import_path(value: Any) -> str:
    """Return "module:name" for a function or a class, and that of its class for an instance."""
    if isinstance(value, str):
        return value
    definition = value if hasattr(value, "__qualname__") else type(value)
    return f"{getattr(definition, '__module__', None)}:{definition.__qualname__}"
