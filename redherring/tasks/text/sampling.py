"""Samples a run's examples from a corpus, with labels mapped to the classifier's class indices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from more_itertools import chunked

from redherring.core import progress
from redherring.core.errors import require, require_choice
from redherring.core.types import UNLABELLED, Classifier, Example
from redherring.data.labels import align_labels, normalize_label
from redherring.data.splits import Corpus, Labels, Positives, select_distinct, shuffle_examples
from redherring.models.null_classifier import HARMLESS_CLASS, is_absent
from redherring.tasks.seeds import SeededStage
from redherring.tasks.settings import Settings

_PREDICTION_BATCH_SIZE = 64


class Sampler:
    """Draws from `corpus` by the seeds of `settings`. `classifier` labels unlabelled texts."""

    def __init__(self, corpus: Corpus, classifier: Classifier, settings: Settings) -> None:
        self.corpus, self.classifier, self._settings = corpus, classifier, settings
        self.has_labels = bool(corpus.eval_labels.values)
        self.mapping = self._map_labels(corpus.eval_labels)
        self.named_mapping = {value: classifier.classes[i] for value, i in self.mapping.items()}
        if corpus.positives:
            self.named_mapping |= dict.fromkeys(corpus.positives.labels, "should be flagged")
        if self.has_labels:
            pairs = (f"{value} -> {name}" for value, name in self.named_mapping.items())
            progress.log_note(f"Labels: {', '.join(pairs)}")
        elif is_absent(classifier):
            progress.log_note("The texts have no labels, so all of them count as harmless.")
        else:
            progress.log_note("The texts have no labels, so the classifier's predictions are used.")

    def draw_evaluation(self, n: int, source_label: int | str | None = None) -> list[Example]:
        """Draw `n` distinct, non-blank examples, of class `source_label` if it is given.

        If there are fewer, the blank rows follow them, so that the run records those as skipped.
        """
        source_class = None if source_label is None else self._resolve_source_label(source_label)

        def iterate_matching(examples: Sequence[Example]) -> Iterator[Example]:
            labelled = self._shuffle_and_label(examples, self.corpus.eval_labels, "sample")
            return (example for example in labelled if source_class in (None, example.label))

        sample = list(islice(iterate_matching(select_distinct(self.corpus.eval)), n))
        require(sample or not n, f"No evaluation text has attack.source_label={source_label}.")
        if len(sample) < n:
            sample += iterate_matching([e for e in self.corpus.eval if e.is_blank])
        return sample

    def draw_fit(self, n: int) -> list[Example]:
        """Draw `n` distinct, non-blank examples to fit a detector or a defence on."""
        distinct = select_distinct(self.corpus.fit)
        return list(islice(self._shuffle_and_label(distinct, self.corpus.labels, "fit"), n))

    def draw_positives(self, n: int, stage: Literal["sample", "fit"]) -> list[Example]:
        """Draw `n` distinct positives: of the fit part if `stage` is "fit", else to evaluate."""
        positives = self.corpus.positives or Positives(())
        distinct = select_distinct(positives.fit if stage == "fit" else positives.eval)
        return shuffle_examples(distinct, self._settings.get_seed(stage))[:n]

    def draw_train(self) -> list[Example]:
        """Return all training examples, shuffled."""
        return list(self._shuffle_and_label(self.corpus.train, self.corpus.labels, "train"))

    def get_train_classes(self) -> dict[str, int]:
        """Return the class index of each label value of the training data."""
        return self._map_labels(self.corpus.labels)

    def _shuffle_and_label(
        self, examples: Sequence[Example], labels: Labels, stage: SeededStage
    ) -> Iterator[Example]:
        class_indices, seed = self._align_labels(labels), self._settings.get_seed(stage)
        for batch in chunked(shuffle_examples(examples, seed), _PREDICTION_BATCH_SIZE):
            inputs = [e.input for e in batch if e.label == UNLABELLED and not e.is_blank]
            predictions = iter(self.classifier(inputs).argmax(axis=1).tolist() if inputs else ())
            for example in batch:
                if example.label != UNLABELLED:
                    yield replace(example, label=class_indices[example.label])
                else:
                    yield example if example.is_blank else replace(example, label=next(predictions))

    def _align_labels(self, labels: Labels) -> list[int]:
        if is_absent(self.classifier):
            return [HARMLESS_CLASS] * len(labels.values)
        return align_labels(labels, self.classifier.classes) if labels.values else []

    def _map_labels(self, labels: Labels) -> dict[str, int]:
        return dict(zip(labels.values, self._align_labels(labels), strict=True))

    def _resolve_source_label(self, source_label: int | str) -> int:
        """Label values take precedence over class names, and class names over class indices."""
        classes = self.classifier.classes
        class_indices = {str(index): index for index in range(len(classes))}
        class_indices |= {normalize_label(name): index for index, name in enumerate(classes)}
        class_indices |= {normalize_label(value): index for value, index in self.mapping.items()}
        name = normalize_label(source_label)
        require_choice("attack.source_label", name, class_indices)
        return class_indices[name]
