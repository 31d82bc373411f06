"""Where a run's classifier comes from: a checkpoint, fine-tuning on demand, or the user's code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from redherring.core.errors import ConfigError, require, require_choice, require_count
from redherring.core.import_utils import resolve_object
from redherring.core.limits import CALLABLE_BATCH_SIZE
from redherring.core.recipes import DetectorRecipe
from redherring.core.types import Classifier, Example
from redherring.data.splits import Corpus
from redherring.models import capabilities, hardware, hub
from redherring.models.backends.callable import CallableClassifier
from redherring.models.backends.callable_outputs import OUTPUT_TYPES
from redherring.models.classifier import TransformerClassifier, open_classifier
from redherring.models.null_classifier import NullClassifier
from redherring.storage.keys import build_function_key, build_key
from redherring.training.cached_models import check_labels, get_or_finetune_model
from redherring.training.config import TrainingConfig, read_log


@dataclass(frozen=True, kw_only=True)
class Transformer:
    """A Hugging Face classifier, loaded from a checkpoint or fine-tuned on demand."""

    name: str = "transformer"
    checkpoint: str | None = None
    """A trained classifier, as a hub id or a directory."""
    label: str | int | None = None
    """The name or index of the label to audit, for a multi-label head."""
    base: str = ""
    """Without `checkpoint`: the model to fine-tune."""
    published: Mapping[str, Mapping[str, str]] | None = None
    """Checkpoints that replace the fine-tuning, by base model and data set."""
    training: TrainingConfig = field(default_factory=TrainingConfig)
    is_white_box = True

    def __post_init__(self) -> None:
        require(
            self.label is None or self.checkpoint,
            f"classifier.label={self.label} selects one label of a trained multi-label head, so it "
            "needs classifier.checkpoint.",
        )

    def get_checkpoint(self, dataset: str) -> str | None:
        """Return the trained classifier to load for `dataset`, or None if one is fine-tuned."""
        return self.checkpoint or (self.published or {}).get(self.base, {}).get(dataset)

    def build_model(self, corpus: Corpus, seed: int, device: str) -> TransformerClassifier:
        """Return the classifier for `corpus` on `device`. Any fine-tuning draws from `seed`."""
        if checkpoint := self.get_checkpoint(corpus.name):
            return open_classifier(checkpoint, device, self.label)
        classes = corpus.labels.values
        check_labels(corpus.train, classes, "classifier")
        base = hub.locate_model(self.base, "classifier.base")
        return self.load_finetuned(base, corpus.train, classes, seed, device)

    @property
    def needs_fit_data(self) -> bool:
        return not self.checkpoint

    def describe_model(self, classifier: Any, dataset: str) -> dict[str, Any]:
        """Return what a run stores about `classifier`, from `build_model` for `dataset`."""
        checkpoint = self.get_checkpoint(dataset)
        if not checkpoint or Path(checkpoint).expanduser().is_dir():
            checkpoint = str(classifier.model_directory)
        return _describe_interface(classifier) | {
            "checkpoint": checkpoint,
            "fingerprint": classifier.fingerprint,
            "label": classifier.label_index,
        }

    def retrain_model(
        self, classifier: Any, examples: Sequence[Example], seed: int, device: str
    ) -> TransformerClassifier:
        """Return `classifier` after further fine-tuning on `examples`."""
        directory = classifier.model_directory
        return self.load_finetuned(directory, examples, classifier.classes, seed, device)

    def load_finetuned(
        self,
        base: Path,
        examples: Sequence[Example],
        classes: Sequence[str],
        seed: int,
        device: str,
    ) -> TransformerClassifier:
        """Return `base` fine-tuned on `examples`, whose labels index `classes`, from the cache."""
        directory = get_or_finetune_model(base, examples, classes, self.training, seed, device)
        return open_classifier(directory, device)


@dataclass(frozen=True, kw_only=True)
class CustomClassifier:
    """The user's callable. conf/classifier/custom.yaml describes the settings."""

    name: str = "custom"
    function: Any
    classes: Sequence[object] | None = None
    outputs: str | None = None
    label: str | int | None = None
    batch_size: int = CALLABLE_BATCH_SIZE
    window_size: int | None = None
    unknown_token: str = "[UNK]"
    version: str | int | None = None
    """Results are reused only under a version, since a callable's behaviour has no hash."""
    is_white_box = False
    needs_fit_data = False

    def __post_init__(self) -> None:
        require_count("classifier.batch_size", self.batch_size)
        if self.outputs is not None:
            require_choice("classifier.outputs", self.outputs, OUTPUT_TYPES)
        if self.window_size is not None:
            require_count("classifier.window_size", self.window_size)

    def build_model(self, corpus: Corpus, seed: int, device: str) -> Classifier:
        """Return the callable as a classifier, probed with the first texts of `corpus`."""
        texts = [example.input for example in corpus.eval if not example.is_blank]
        return self.build_with_probe(texts[:8], device)

    def build_with_probe(self, texts: Sequence[str], device: str = "auto") -> Classifier:
        """Return the callable as a classifier, whose output format is inferred on `texts`."""
        # `classes` decides which column a named label selects.
        names = None if self.classes is None else list(map(str, self.classes))
        key = build_key(
            function=build_function_key(self.function, self.version),
            unknown_token=self.unknown_token,
            classes=names,
            outputs=self.outputs,
            label=self.label,
            window_size=self.window_size,
        )
        return CallableClassifier(
            resolve_object(self.function, "classifier.function"),
            texts,
            key,
            self.classes,
            self.unknown_token,
            device,
            **self.get_call_settings(),
        )

    def get_call_settings(self) -> dict[str, Any]:
        """Return the settings that say how the callable is called and its output is read."""
        names = ("outputs", "label", "batch_size", "window_size")
        return {name: getattr(self, name) for name in names}

    def describe_model(self, classifier: Any, dataset: str) -> dict[str, Any]:
        """Return what a run stores about `classifier`, from `build_model`."""
        names = list(classifier.output_format.names)
        return _describe_interface(classifier) | {
            "callable": {"classes": names, **self.get_call_settings()}
        }

    def retrain_model(self, *_: Any) -> NoReturn:
        """Raise ConfigError, since a callable has no weights."""
        raise ConfigError("A callable classifier cannot be retrained. Set attack.n_retrain=0.")


@dataclass(frozen=True, kw_only=True)
class NoClassifier:
    """`classifier=none`: only the detector is audited."""

    name: str = "none"
    is_white_box = False
    needs_fit_data = False

    def build_model(self, corpus: Corpus, seed: int, device: str) -> Classifier:
        """Return the null classifier on `device`."""
        return NullClassifier(hardware.choose_device(device))

    def describe_model(self, classifier: Any, dataset: str) -> dict[str, Any]:
        """Return what a run stores about `classifier`, from `build_model`."""
        return _describe_interface(classifier) | {"is_absent": True}

    def retrain_model(self, *_: Any) -> NoReturn:
        """Raise ConfigError, since there is no model."""
        raise ConfigError("classifier=none cannot be retrained. Set attack.n_retrain=0.")


def adopt_detector_window(classifier: Classifier, detector: DetectorRecipe | None) -> Classifier:
    """Return `classifier`. If it is the null classifier, it gets the window of `detector`."""
    if not (detector and isinstance(classifier, NullClassifier)):
        return classifier
    return replace(classifier, window=partial(detector.get_window, device=str(classifier.device)))


def read_training_log(classifier: Classifier) -> dict[str, Any] | None:
    """Return the steps, cap and curves of `classifier`, if this package fine-tuned it."""
    checkpoint = capabilities.get_checkpoint(classifier)
    return read_log(checkpoint.model_directory) if checkpoint else None


def _describe_interface(classifier: Classifier) -> dict[str, Any]:
    return {
        "checkpoint": None,
        "fingerprint": None,
        "classes": list(classifier.classes),
        "unknown_token": classifier.unknown_token,
    }
