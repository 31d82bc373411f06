"""Records the classifier's and the detector's outputs on original and edited texts, in fp32."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from redherring.core.edits import Edited
from redherring.core.failed_queries import detect_with_failures
from redherring.core.objectives import Objective
from redherring.core.records import Prediction, Record
from redherring.core.scores import probabilities
from redherring.core.types import UNLABELLED, Classifier, Detector, Example, Verdict
from redherring.deployment.fitted_detector import FittedDetector
from redherring.models.capabilities import is_truncated
from redherring.models.null_classifier import is_absent
from redherring.storage import cache
from redherring.storage.keys import build_key
from redherring.storage.partial_results import map_cached_with_failures
from redherring.tasks.text.detector_loader import DetectorLoader
from redherring.tasks.text.experiment import Experiment

_ALGORITHM_VERSION = 1


def compute_predictions(
    texts: Sequence[str], classifier: Classifier, detect: Detector | None
) -> list[Prediction | None]:
    """Run `classifier` and `detect` on `texts`. Without `detect`, no text is flagged.

    A text whose detector query fails has None.
    """
    labels = [(UNLABELLED, 0.0)] * len(texts)
    if not is_absent(classifier):
        labels = [(int(row.argmax()), float(row.max())) for row in probabilities(classifier(texts))]
    verdicts = detect_with_failures(detect, texts) if detect else [Verdict(False, 0.0)] * len(texts)
    rows = zip(labels, verdicts, strict=True)
    return [None if verdict is None else Prediction(*label, *verdict) for label, verdict in rows]


@dataclass(frozen=True)
class Evaluator:
    """Each text's outputs are cached. Methods take the detector as `fitted`, or None."""

    experiment: Experiment
    classifier: Classifier
    loader: DetectorLoader = field(default_factory=DetectorLoader)

    def predict_texts(
        self, texts: Sequence[str], fitted: FittedDetector | None = None
    ) -> dict[str, Prediction]:
        """Return the prediction for each of `texts`, except those whose query fails."""
        seed, distinct_texts = self.experiment.get_seed("fit"), list(dict.fromkeys(texts))

        def predict_uncached(uncached: list[str]) -> Iterator[tuple[str, Prediction | None]]:
            detect = self.loader.load_detector(fitted, self.classifier, seed) if fitted else None
            predict = partial(compute_predictions, classifier=self.classifier, detect=detect)
            batch_size = max(16, self.experiment.choose_width() // 2)
            return cache.compute_in_batches(predict, batch_size)(uncached)

        key = build_key(
            version=_ALGORITHM_VERSION,
            classifier=self.classifier.fingerprint,
            detector=fitted,
            seed=seed if fitted and fitted.depends_on_seed else None,
        )
        title = "Detecting" if fitted else "Classifying"
        rows = map_cached_with_failures("readings", key, distinct_texts, predict_uncached, title)
        pairs = zip(distinct_texts, rows, strict=True)
        return {text: Prediction(*row) for text, row in pairs if row is not None}

    def build_records(
        self,
        examples: Sequence[Example],
        edited_by_id: Mapping[int, Edited],
        objective: Objective,
        fitted: FittedDetector | None,
        failed_ids: Collection[int] = (),
    ) -> list[Record]:
        """Return one record for each of `examples`. Those not in `edited_by_id` are unchanged.

        Those in `failed_ids` had a failed query, and are not scored.
        """
        records = [
            Record(
                example.id,
                example.label,
                edited_by_id.get(example.id, Edited(example.text)),
                Prediction(),
                Prediction(),
                objective,
                example.context,
                is_truncated(example.input, self.classifier),
                has_error=example.id in failed_ids,
            )
            for example in examples
        ]
        return self.rescore_records(records, fitted)

    def rescore_records(
        self, records: Sequence[Record], fitted: FittedDetector | None
    ) -> list[Record]:
        """Return `records` with the predictions of this classifier and of `fitted`."""
        texts = [t for r in records if r.is_scored for t in (r.input_before, r.input_after)]
        predictions = self.predict_texts(texts, fitted)
        return [_add_predictions(r, predictions) if r.is_scored else r for r in records]

    def add_similarity_scores(self, records: list[Record], objective: Objective) -> list[Record]:
        """Add BERTScore to `records`, and the meaning guard's verdict if `objective` needs it."""
        if guard := objective.is_harmless and self.experiment.guard:
            texts = [record.edited for record in records]
            key, compute = build_key(guard=guard), cache.compute_in_batches(guard.check_edits)
            verdicts = cache.map_cached("meaning", key, texts, compute, "Meaning guard")
            records = [replace(r, meaning_kept=v) for r, v in zip(records, verdicts, strict=True)]
        if scorer := self.experiment.bertscore:
            pairs = [(record.edited.original, record.edited.text) for record in records]
            key, score = build_key(scorer=scorer), cache.compute_in_batches(scorer)
            scores = cache.map_cached("bertscore", key, pairs, score, "BERTScore")
            records = [replace(r, bertscore=s) for r, s in zip(records, scores, strict=True)]
        return records


def _add_predictions(record: Record, predictions: Mapping[str, Prediction]) -> Record:
    before, after = map(predictions.get, (record.input_before, record.input_after))
    if before is None or after is None:
        return record.mark_as_error()
    return replace(record, before=before, after=after)
