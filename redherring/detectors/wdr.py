"""Word-level Differential Reaction (Mosca et al. 2022): XGBoost on margins with a word masked."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from redherring.core.errors import DataError, require, require_choice
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import compute_margin, select_class_values
from redherring.core.types import (
    Classifier,
    Detector,
    Estimator,
    Floats,
    State,
    Verdict,
    verdicts,
)
from redherring.models.masking import MaskedLogits, compute_masked_logits, estimate_masked_logits
from redherring.storage import cache
from redherring.storage.keys import build_key

_FEATURE_COUNT = 512
_TREE_COUNT = 29
_BOOSTER_PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 3,
    "learning_rate": 0.34,
    "gamma": 0.68,
    "min_child_weight": 2.55,
    "max_delta_step": 0.71,
    "subsample": 0.61,
    "colsample_bytree": 0.74,
    "colsample_bylevel": 0.87,
    "reg_alpha": 0.91,
    "reg_lambda": 0.57,
    "nthread": 1,  # the model is small, and idle threads would busy-wait and slow torch
}


@dataclass(frozen=True, kw_only=True)
class WDR(DetectorRecipe):
    algorithm_version = 2

    name: str = "wdr"
    variant: str = "original"
    """`paper` adds the unchanged text's margin, and sorts the reactions by magnitude."""

    def __post_init__(self) -> None:
        require_choice("detector.variant", self.variant, ("original", "paper"))

    def fit(self, evidence: Evidence) -> State:
        import xgboost

        clean, attacked = evidence.real_attacks()
        texts = [*attacked, *clean, *evidence.false_alarms]
        features = self._compute_cached_features(texts, evidence.classifier)
        data = xgboost.DMatrix(features, label=np.arange(len(texts)) < len(attacked), nthread=1)
        booster = xgboost.train({**_BOOSTER_PARAMETERS, "seed": evidence.seed}, data, _TREE_COUNT)
        # Trees without a split give every text one score, which no attack could move.
        require(
            booster.get_score(),
            f"WDR found no difference between attacked and clean texts in the {len(texts)} that "
            "it was fitted on. Raise n_fit, or fit on a larger data set with dataset.fit_on.",
            DataError,
        )
        return {"fit_texts": len(texts), "trees": json.loads(booster.save_raw("json"))}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        judge = self._load_trees(state)
        return lambda texts: judge(compute_masked_logits(texts, classifier))

    def load_estimator(self, state: State, classifier: Classifier) -> Estimator:
        judge = self._load_trees(state)
        return lambda pairs: judge(estimate_masked_logits(pairs, classifier))

    def estimate_row_count(self, word_count: int) -> int:
        return word_count + 1

    def compute_features(self, texts: Sequence[str], classifier: Classifier) -> Floats:
        """Return the sorted reactions of `classifier` to each of `texts`, zero-padded."""
        return self._sort_reactions(compute_masked_logits(texts, classifier))

    def _load_trees(self, state: State) -> Callable[[MaskedLogits], list[Verdict]]:
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(json.dumps(state["trees"]), "utf-8"))
        booster.set_param({"nthread": 1})

        def judge_logits(masked_logits: MaskedLogits) -> list[Verdict]:
            scores = booster.inplace_predict(self._sort_reactions(masked_logits))
            return verdicts(scores > 0.5, scores)

        return judge_logits

    def _sort_reactions(self, masked_logits: MaskedLogits) -> Floats:
        logits, row_counts = masked_logits.logits, masked_logits.count_rows()
        is_paper = self.variant == "paper"
        counts = np.array([text.word_count for text in masked_logits.texts]) + is_paper
        text_indices = np.arange(len(counts)).repeat(counts)
        columns = np.arange(counts.sum()) - (counts.cumsum() - counts)[text_indices]
        unchanged_rows = (row_counts.cumsum() - row_counts)[text_indices]
        offsets = columns + (not is_paper)
        # Masking a word outside the classifier's window gives the unchanged row.
        masked = logits[unchanged_rows + np.where(offsets < row_counts[text_indices], offsets, 0)]
        predicted = logits.argmax(axis=1)[unchanged_rows]
        reactions = compute_margin(masked, predicted)
        keys = -np.abs(reactions) if is_paper else select_class_values(masked, predicted)
        order, is_kept = np.lexsort((keys, text_indices)), columns < _FEATURE_COUNT
        features = np.zeros((len(counts), _FEATURE_COUNT), dtype=np.float32)
        features[text_indices[is_kept], columns[is_kept]] = reactions[order[is_kept]]
        return features

    def _compute_cached_features(self, texts: Sequence[str], classifier: Classifier) -> Floats:
        """Cache features per text, so that a refit computes only those of new `texts`."""

        def compute_rows(batch: list[str]) -> list[list[float]]:
            features = self.compute_features(batch, classifier)
            return [np.trim_zeros(row, "b").tolist() for row in features]

        key = build_key(detector=self, classifier=classifier.fingerprint)
        batch_size = 256 if str(classifier.device).startswith("cuda") else 8
        rows = cache.map_cached(
            "wdr", key, texts, cache.compute_in_batches(compute_rows, batch_size), "Fitting WDR"
        )
        return np.array(
            [row + [0.0] * (_FEATURE_COUNT - len(row)) for row in rows], dtype=np.float32
        )
