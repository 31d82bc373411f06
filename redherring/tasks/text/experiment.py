"""All the settings of one run. A combination that makes no sense is refused here."""

from dataclasses import dataclass, field
from pathlib import Path

from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core.errors import require, require_choice, require_count
from redherring.core.recipes import Attack, Defense, DetectorRecipe
from redherring.data.splits import DataSource
from redherring.deployment.classifier_sources import CustomClassifier, NoClassifier, Transformer
from redherring.metrics.bertscore import BertScore
from redherring.metrics.text import Traffic
from redherring.models import batching, hardware
from redherring.tasks.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Experiment(Settings):
    """conf/common.yaml explains the plain settings."""

    dataset: DataSource
    classifier: Transformer | CustomClassifier | NoClassifier
    detector: DetectorRecipe | None = None
    attack: Attack | None = None
    defense: Defense | None = None
    n_fit: int = 400
    fit_precision: str = "auto"
    screening: bool = True
    n_score: int = 100
    evasion_budget: int = 30
    n_timing: int = 0
    n_accuracy: int = 2000
    width: int | None = None
    check_classifier: bool = True
    attack_log: str | Path | None = None
    replay: str | Path | None = None
    bertscore: BertScore | None = None
    guard: MeaningGuard | None = None
    traffic: Traffic = field(default_factory=Traffic)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("n_fit", self.n_fit)
        require_choice("fit_precision", self.fit_precision, hardware.PRECISIONS)
        require_count("n_accuracy", self.n_accuracy)
        require_count("n_score", self.n_score, minimum=0)
        require_count("evasion_budget", self.evasion_budget, minimum=0)
        require_count("n_timing", self.n_timing, minimum=0)
        if self.width is not None:
            require_count("width", self.width)
        self._validate_combination()

    @property
    def has_classifier(self) -> bool:
        return not isinstance(self.classifier, NoClassifier)

    @property
    def needs_fit_data(self) -> bool:
        """Whether any component reads the train or fit part of the data set."""
        return bool(
            self.classifier.needs_fit_data
            or (self.detector and self.detector.is_fitted)
            or self.defense
            or (self.attack and self.attack.requires_training_data)
        )

    def choose_width(self, rows_per_query: int = 1) -> int:
        """Return how many searches run concurrently, if a query costs `rows_per_query` rows."""
        device = hardware.choose_device(self.device)
        return self.width or batching.choose_search_width(device, rows_per_query)

    def _validate_combination(self) -> None:
        detector, attack, defense = self.detector, self.attack, self.defense
        require(
            detector or not (attack or defense),
            "An attack or a defence needs a detector. Set detector=wdr, say.",
        )
        if detector and defense:
            require(
                defense.only_for in (None, detector.name),
                f"defense={defense.name} refits detector={defense.only_for}, so it cannot defend "
                f"detector={detector.name}. Use detector={defense.only_for} or another defence.",
            )
        require(
            self.guard or not (attack and attack.is_guarded),
            "This attack searches under the meaning guard, so guard cannot be null.",
        )
        require(
            not self.replay or (attack and attack.objective.is_harmless),
            "replay and gate.baseline need a false-alarm attack, such as attack=guided.",
        )
        if not self.has_classifier:
            self._validate_without_classifier()
        elif not self.classifier.is_white_box:
            require(
                not (detector and detector.is_white_box),
                f"detector={detector and detector.name} looks inside the classifier, so it cannot "
                "use a callable. Give classifier.checkpoint instead.",
            )
            require(
                {self.precision, self.fit_precision} <= {"auto", "fp32"},
                "A callable has no half-precision path. Set precision and fit_precision to auto.",
            )
            require(
                not (attack and attack.retrain_count),
                "A callable classifier cannot be retrained. Set attack.n_retrain=0.",
            )

    def _validate_without_classifier(self) -> None:
        detector, attack, defense = self.detector, self.attack, self.defense
        require(
            detector and not detector.needs_classifier,
            "classifier=none needs a detector that queries no classifier: huggingface, llm, http, "
            "or custom without a classifier parameter.",
        )
        if defense:
            require(
                not defense.needs_classifier,
                f"defense={defense.name} queries the classifier, but classifier=none.",
            )
            require(
                not defense.learns_from_attack or (attack and attack.is_guarded),
                f"defense={defense.name} learns that the attack's texts are harmless, which only "
                "the meaning guard checks with classifier=none. Use attack=guided.",
            )
        if attack:
            require(
                attack.objective.is_harmless,
                f"attack={attack.name} attacks the classifier, but classifier=none.",
            )
            require(
                attack.source_label is None,
                "attack.source_label selects a class of the classifier. With classifier=none, "
                "every row without one of dataset.positive_labels is attacked.",
            )
        require(not self.attack_log, "attack_log needs the classifier that its attacks flipped.")
