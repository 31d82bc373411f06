"""Samanta and Mehta (2017): delete, insert or replace the words that contribute most."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from string import ascii_lowercase

from redherring.core.edits import Edited, Word, split_lowercase_words, split_words
from redherring.core.errors import require_count
from redherring.core.oracle import Oracle, OutOfBudget
from redherring.core.recipes import AttackContext, FlipAttack, Search
from redherring.core.scores import TIE_TOLERANCE, argmax_with_tolerance, compute_log_odds
from redherring.core.types import Example
from redherring.lexicon.wordnet import (
    ADJECTIVE,
    ADVERB,
    STOP_WORDS,
    get_part_of_speech,
    get_synonyms,
)

_MAX_TYPO_WORD_LENGTH = 30


@dataclass(frozen=True, kw_only=True)
class SamantaMehta(FlipAttack):
    """Black-box: contributions come from deletions, and parts of speech from WordNet."""

    algorithm_version = 1
    ignores_seed = True

    name: str = "samanta_mehta"
    keywords: bool = True
    """Whether the `n_keywords` words most indicative of another class are candidates."""
    n_keywords: int = 20
    n_retrain: int = 200
    requires_training_data = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("attack.n_keywords", self.n_keywords)

    def prepare_search(self, context: AttackContext) -> Search:
        keyword_count = self.n_keywords if self.keywords else 0
        return partial(_search_text, _EditGenerator(context.get_train_examples(), keyword_count))


async def _search_text(generator: _EditGenerator, example: Example, oracle: Oracle) -> Edited:
    text = Edited(example.text)
    with suppress(OutOfBudget):
        [log_odds] = await oracle.compute_log_odds([text])
        for word in await oracle.rank_by_deletion(oracle.words(split_words)):
            for group in generator.generate_candidates(text, word, example):
                if not (candidates := list(filter(oracle.is_within_window, group))):
                    continue
                logits = await oracle.classify(candidates)
                candidate_log_odds = compute_log_odds(logits, example.label)
                index = argmax_with_tolerance(-candidate_log_odds)
                if candidate_log_odds[index] < log_odds - TIE_TOLERANCE:
                    text, log_odds = candidates[index], candidate_log_odds[index]
                    if logits[index].argmax() != example.label:
                        return text
                    break
    return text


class _EditGenerator:
    def __init__(self, train: Sequence[Example], keyword_count: int) -> None:
        self._keyword_count = keyword_count
        self._document_counts: dict[tuple[int, str | None], Counter[str]] = defaultdict(Counter)
        for example in train:
            words = set(split_lowercase_words(example.text))
            self._document_counts[example.label, example.genre].update(words)
        self._vocabulary = set().union(*self._document_counts.values())
        self._keywords: dict[tuple[int, str | None], list[str]] = {}

    def generate_candidates(
        self, text: Edited, word: Word, example: Example
    ) -> Iterator[list[Edited]]:
        """Yield groups of edits of `word` in `text`: its deletion, then all other edits."""
        old = word.text.lower()
        part_of_speech = get_part_of_speech(old)
        if part_of_speech == ADVERB:
            yield [text.delete(word)]
        if old in STOP_WORDS:
            return
        keywords = self._get_keywords(example.label, example.genre)
        candidates = []
        for new in dict.fromkeys([*get_synonyms(old), *self._find_typos(old), *keywords]):
            if part_of_speech == ADJECTIVE and get_part_of_speech(new) == ADVERB:
                candidates.append(text.insert(new, before=word))
            elif new != old and (new not in keywords or get_part_of_speech(new) == part_of_speech):
                candidates.append(text.replace(word, new))
        yield candidates

    def _get_keywords(self, label: int, genre: str | None) -> list[str]:
        """Return words that indicate other classes overall, and `label` within `genre`, if any."""
        if (label, genre) not in self._keywords:
            scores = self._compute_z_scores(label, None)
            words = sorted((w for w in scores if scores[w] > 0), key=lambda w: (-scores[w], w))
            if genre is not None:
                genre_scores = self._compute_z_scores(label, genre)
                words = [word for word in words if genre_scores.get(word, 0) < 0]
            content_words = (w for w in words if w not in STOP_WORDS and get_part_of_speech(w))
            self._keywords[label, genre] = list(islice(content_words, self._keyword_count))
        return self._keywords[label, genre]

    def _compute_z_scores(self, label: int, genre: str | None) -> dict[str, float]:
        """Return the z-score of each word's log-odds ratio: positive if it opposes `label`."""
        in_class: Counter[str] = Counter()
        out_of_class: Counter[str] = Counter()
        for (group_label, group_genre), counts in self._document_counts.items():
            if genre in (None, group_genre):
                (in_class if group_label == label else out_of_class).update(counts)
        size_ratio = (in_class.total() + 1) / (out_of_class.total() + 1)
        smoothed = ((w, in_class[w] + 1, out_of_class[w] + 1) for w in in_class | out_of_class)
        return {w: math.log(size_ratio * b / a) / math.sqrt(1 / a + 1 / b) for w, a, b in smoothed}

    def _find_typos(self, word: str) -> list[str]:
        """Return the training words in WordNet at Damerau-Levenshtein distance 1 from `word`."""
        if len(word) > _MAX_TYPO_WORD_LENGTH:
            return []
        typos = set()
        for head, tail in ((word[:index], word[index:]) for index in range(len(word) + 1)):
            typos |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
            typos |= {head + new + rest for new in ascii_lowercase for rest in (tail, tail[1:])}
        return sorted(filter(get_part_of_speech, (typos - {word}) & self._vocabulary))
