"""Flags a text if reverting its likely synonym substitutions lowers the classifier's log-odds.

Each word's effect is weighted by the probability that it is a substitute, so a rare but natural
word counts for little. Unlike FGWS's probabilities, log-odds move on a confident classifier too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from redherring.core.edits import Word, filter_words_in_range, split_words
from redherring.core.errors import DataError, require, require_fraction
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import compute_log_odds, threshold_for
from redherring.core.types import Classifier, Detector, Floats, State, Verdict, verdicts
from redherring.core.variants import UNCHANGED, Variants
from redherring.lexicon.repair import DEFAULT_ODDS, learn_substitutes
from redherring.models.capabilities import classify_variants

_WORDS_PER_ROW = 5  # measured on film reviews


@dataclass(frozen=True, kw_only=True)
class Repair(DetectorRecipe):
    algorithm_version = 1
    ignores_seed = True

    name: str = "repair"
    odds: float = DEFAULT_ODDS
    """The prior odds that a word is a substitute."""
    max_fpr: float = 0.1
    learns_from_real_attacks = False

    def __post_init__(self) -> None:
        require(self.odds > 0, f"detector.odds must be above 0, not {self.odds}.")
        require_fraction("detector.max_fpr", self.max_fpr)

    def fit(self, evidence: Evidence) -> State:
        substitutes = learn_substitutes((example.input for example in evidence.train), self.odds)
        sources = {word: list(entry) for word, entry in substitutes.items()}
        require(
            sources,
            f"detector={self.name} learns from training texts with English words that have WordNet "
            "synonyms, and there are none. Set dataset.fit_on to a built-in data set.",
            DataError,
        )
        scores = _score_texts(evidence.clean, sources, evidence.classifier)
        return {"threshold": threshold_for(scores, 1 - self.max_fpr), "sources": sources}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        def detect(texts: Sequence[str]) -> list[Verdict]:
            scores = _score_texts(texts, state["sources"], classifier)
            return verdicts(scores > state["threshold"], scores)

        return detect

    def estimate_row_count(self, word_count: int) -> int:
        return 1 + word_count // _WORDS_PER_ROW


def _score_texts(texts: Sequence[str], sources: State, classifier: Classifier) -> Floats:
    """Return the sum, over each text's words, of the weighted drop when that word is reverted.

    `sources` maps a word to its likeliest source, and to the probability that it is a substitute.
    """

    def list_repairs(text: str) -> list[tuple[Word, str, float]]:
        words = filter_words_in_range(classifier.get_window(text), split_words(text))
        entries = ((word, sources.get(word.text.lower())) for word in words)
        return [(word, entry[0], entry[1]) for word, entry in entries if entry]

    repairs_by_text = list(map(list_repairs, texts))
    groups = [
        Variants(text, [UNCHANGED, *((w.start, w.end, (source,)) for w, source, _ in repairs)])
        for text, repairs in zip(texts, repairs_by_text, strict=True)
    ]
    bounds = np.cumsum([len(group) for group in groups])[:-1]
    scores = []
    for logits, repairs in zip(
        np.split(classify_variants(classifier, groups), bounds), repairs_by_text, strict=True
    ):
        log_odds = compute_log_odds(logits, int(logits[0].argmax()))
        drops = (log_odds[0] - log_odds[1:]).clip(min=0)
        scores.append(drops @ [probability for *_, probability in repairs])
    return np.array(scores)
