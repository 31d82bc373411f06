"""Randomized Substitution and Vote (Wang et al. 2021): vote over copies with random synonyms."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redherring.core.edits import Edit, Edited, filter_words_in_range, split_words
from redherring.core.errors import require_count, require_fraction
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.scores import compute_margin
from redherring.core.types import Classifier, Detector, State, Verdict, verdicts
from redherring.lexicon.wordnet import STOP_WORDS, get_synonyms


@dataclass(frozen=True, kw_only=True)
class RSV(DetectorRecipe):
    """Synonyms come from WordNet, and stop words are kept."""

    algorithm_version = 1

    name: str = "rsv"
    votes: int = 25
    """The number of randomized copies of each text."""
    rate: float = 0.6
    """The fraction of replaceable words that each copy replaces."""
    is_fitted = False

    def __post_init__(self) -> None:
        require_count("detector.votes", self.votes)
        require_fraction("detector.rate", self.rate)

    def fit(self, evidence: Evidence) -> State:
        return {}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        def detect(texts: Sequence[str]) -> list[Verdict]:
            copies = [c for text in texts for c in self._sample_copies(text, classifier, seed)]
            mean_logits = classifier(copies).reshape(len(texts), self.votes, -1).mean(axis=1)
            scores = -compute_margin(mean_logits, classifier(texts).argmax(axis=1))
            return verdicts(scores > 0, scores)

        return detect

    def estimate_row_count(self, word_count: int) -> int:
        return self.votes + 1

    def _sample_copies(self, text: str, classifier: Classifier, seed: int) -> Iterator[str]:
        rng = random.Random(f"{seed}:{text}")
        words = [
            word
            for word in filter_words_in_range(classifier.get_window(text), split_words(text))
            if word.text.lower() not in STOP_WORDS and get_synonyms(word.text.lower())
        ]
        for _ in range(self.votes):
            edits = (
                Edit(word.start, word.text, rng.choice(get_synonyms(word.text.lower())))
                for word in sorted(rng.sample(words, round(self.rate * len(words))))
            )
            yield Edited(text, tuple(edits)).text
