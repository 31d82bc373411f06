"""The face task, `experiment=face`: eyeglass frames against a face classifier."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from redherring.core.errors import ConfigError, DataError, ModelError, require, require_choice
from redherring.metrics.statistics import Measures, Rate, split_intervals
from redherring.models import hub
from redherring.storage.run_result import Run
from redherring.tasks.face.classifier import FaceClassifier, FaceModel
from redherring.tasks.face.dataset import FaceData, Person
from redherring.tasks.face.evaluation import PersonAttack, evaluate_person
from redherring.tasks.face.eyeglasses import Eyeglasses
from redherring.tasks.face.metrics import compute_metrics
from redherring.tasks.face.records import PersonRecord
from redherring.tasks.item_loop import Files, attack_items, find_item_mismatches
from redherring.tasks.metric_kinds import CLASSIFIER_METRIC_KINDS, MetricKinds, infer_metric_kinds
from redherring.tasks.protocol import Task, UserComponents
from redherring.tasks.seeds import resolve_seed
from redherring.tasks.settings import Settings
from redherring.training.config import add_training_log, copy_model, read_log


@dataclass(frozen=True, kw_only=True)
class FaceExperiment(Settings):
    dataset: FaceData
    classifier: FaceModel
    attack: Eyeglasses


class FaceTask(Task[FaceExperiment]):
    experiment_type = FaceExperiment
    unrecorded_metrics = frozenset(CLASSIFIER_METRIC_KINDS)

    def run_train(self, experiment: FaceExperiment, run_directory: Path | None = None) -> Run:
        people = experiment.dataset.load(experiment.get_seed("sample"))
        classifier = _build_classifier(experiment, people)
        if run_directory and read_log(classifier.model_directory):
            copy_model(classifier.model_directory, run_directory / "classifier")
        accuracy = _compute_accuracy(classifier, people)
        return _build_run("train", classifier, {"n": accuracy.total, "classifier_acc": accuracy})

    def run_attack(self, experiment: FaceExperiment) -> Run:
        """Optimize a frame on each wearer's training images, and evaluate it on all of them."""
        attack, seed = experiment.attack, experiment.get_seed("attack")
        people = experiment.dataset.load(experiment.get_seed("sample"))
        pairs = experiment.select_shard(_draw_wearers_and_targets(experiment, people))
        attack.create_mask(experiment.dataset.size)  # validates attack.area before fine-tuning
        classifier = _build_classifier(experiment, people)
        attacks = [
            PersonAttack(attack, classifier, wearer, people.index(wearer), target, seed)
            for wearer, target in pairs
        ]
        records, media = attack_items("frames", attacks)
        accuracy = _compute_accuracy(classifier, people)
        measures = compute_metrics(records) | {"classifier_acc": accuracy}
        items = [record.to_json() for record in records]
        return replace(_build_run("attack", classifier, measures), items=items, media=media)

    def run_defend(self, experiment: FaceExperiment) -> Run:
        raise ConfigError("experiment=face has no defence. Use train or attack.")

    def list_metrics(self, settings: Mapping[str, Any], command: str) -> MetricKinds:
        measures = {} if command == "train" else compute_metrics([])
        return infer_metric_kinds(measures, ("frame_area",)) | CLASSIFIER_METRIC_KINDS

    def compute_metrics(self, run: Run) -> Measures:
        records = [PersonRecord.from_item(item) for item in run.items]
        return compute_metrics(records) if records else {}

    def count_records(self, run: Run) -> int:
        return len(run.items)

    def find_model_mismatches(
        self, run: Run, run_directory: Path, components: UserComponents
    ) -> Iterator[str]:
        classifier = _load_stored_classifier(run, components.classifier)
        settings = run.config["dataset"]
        dataset = FaceData(**{name: settings[name] for name in ("path", "size", "held_out")})
        sample_seed = resolve_seed(run.config, "sample")
        people = {person.name: person for person in dataset.load(sample_seed)}

        def recompute_record(record: PersonRecord, files: Files) -> PersonRecord:
            message = f"The run attacked {record.name!r}, who is no longer in its dataset.path."
            require(record.name in people, message, DataError)
            return evaluate_person(classifier, people[record.name], record.id, record.target, files)

        return find_item_mismatches(run, map(PersonRecord.from_item, run.items), recompute_record)


def _draw_wearers_and_targets(
    experiment: FaceExperiment, people: Sequence[Person]
) -> list[tuple[Person, str | None]]:
    """Return the first n of the shuffled `people`, each with the name to impersonate, or None."""
    attack, rng = experiment.attack, random.Random(experiment.get_seed("sample"))
    names = [person.name for person in people]
    fixed_target = None if attack.target is None else str(attack.target)
    if fixed_target:
        require_choice("attack.target", fixed_target, names)
    shuffled = rng.sample(people, len(people))
    wearers = [person for person in shuffled if person.name != fixed_target][: experiment.n]
    if attack.goal == "dodge":
        return [(wearer, None) for wearer in wearers]
    return [
        (wearer, fixed_target or rng.choice([name for name in names if name != wearer.name]))
        for wearer in wearers
    ]


def _build_classifier(experiment: FaceExperiment, people: Sequence[Person]) -> FaceClassifier:
    return experiment.classifier.build_classifier(
        people, experiment.get_seed("train"), experiment.device, experiment.precision
    )


def _load_stored_classifier(run: Run, checkpoint: str | None) -> FaceClassifier:
    stored = run.details["classifier"]
    model_directory = hub.locate_model(checkpoint or stored["checkpoint"], "--classifier")
    classifier = FaceClassifier(model_directory)
    require(
        classifier.fingerprint == stored["fingerprint"],
        f"The classifier in {model_directory} is not the one that this run used.",
        ModelError,
    )
    return classifier


def _compute_accuracy(classifier: FaceClassifier, people: Sequence[Person]) -> Rate:
    return Rate.from_outcomes(
        prediction == person.name
        for person in people
        for prediction in classifier.classify(person.held_out)
    )


def _build_run(command: str, classifier: FaceClassifier, measures: Measures) -> Run:
    description = {
        "checkpoint": str(classifier.model_directory),
        "fingerprint": classifier.fingerprint,
    }
    run = Run(command, *split_intervals(measures), {"classifier": description})
    if log := read_log(classifier.model_directory):
        add_training_log(run, log)
    return run


TASK = FaceTask()
