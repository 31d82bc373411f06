"""The interface through which the commands run and verify text, speech and face experiments."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

from redherring.metrics.statistics import Measures
from redherring.storage.run_result import Run
from redherring.tasks.metric_kinds import MetricKinds
from redherring.tasks.settings import Settings


@dataclass(frozen=True)
class UserComponents:
    """The models and code that the user names for verification, as `load_detector` takes them."""

    classifier: Any = None
    detector: Any = None
    defense: Any = None


class Task[ExperimentT: Settings](Protocol):
    """The experiments of one modality. `registry.get_task` returns the implementation."""

    experiment_type: type[ExperimentT]
    """The dataclass whose fields are the task's top-level settings."""
    unrecorded_metrics: ClassVar[frozenset[str]] = frozenset()
    """The metrics that a run may report although its records do not determine them."""

    def run_command(self, command: str, experiment: ExperimentT, run_directory: Path) -> Run:
        """Run `experiment` with `command`, which is train, attack or defend."""
        if command == "train":
            return self.run_train(experiment, run_directory)
        return self.run_defend(experiment) if command == "defend" else self.run_attack(experiment)

    @abstractmethod
    def run_train(self, experiment: ExperimentT, run_directory: Path | None = None) -> Run:
        """Build the models of `experiment`, and copy the fine-tuned ones to `run_directory`."""

    @abstractmethod
    def run_attack(self, experiment: ExperimentT) -> Run:
        """Run the attack of `experiment`."""

    @abstractmethod
    def run_defend(self, experiment: ExperimentT) -> Run:
        """Evaluate the defence of `experiment` against its attack."""

    @abstractmethod
    def list_metrics(self, settings: Mapping[str, Any], command: str) -> MetricKinds:
        """Return the metrics that `command` will report under `settings`, without running it."""

    @abstractmethod
    def compute_metrics(self, run: Run) -> Measures:
        """Recompute the metrics of `run` from its records."""

    @abstractmethod
    def count_records(self, run: Run) -> int:
        """Return how many records of `run` verification checks."""

    def find_record_mismatches(self, run: Run, run_directory: Path) -> Iterator[str]:
        """Yield each inconsistency within the records of `run`, without loading a model."""
        return iter(())

    @abstractmethod
    def find_model_mismatches(
        self, run: Run, run_directory: Path, components: UserComponents
    ) -> Iterator[str]:
        """Yield each stored output of `run` that its models, or `components`, do not reproduce."""
