"""Draws the insertions to label, and writes them without labels."""

import random
import re
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from more_itertools import chunked

from redherring.constraints.adverb_guard import AdverbGuard
from redherring.core.edits import split_on_spaces
from redherring.core.types import MaskQuery
from redherring.lexicon import adverbs
from redherring.models.masked_lm import load_mask_model
from studies.insertions.references import Insertion, write_insertions
from studies.insertions.sentences import Sentence, select_sentences

type Addition = tuple[int, str]
type Prediction = tuple[MaskQuery, dict[str, float]]

_TEST_FRACTION = 0.2
_PAPER_CANDIDATE_COUNT = 10
# The last two rows add an opinion, a fact or a demand.
_PHRASES = (
    *("to be honest", "by the way", "in fact", "i think", "you know", "of course", "after all"),
    *("in my opinion", "all in all", "for the record", "thanks in advance", "if you ask me"),
    *("in other words", "as it happens", "to be fair", "i mean", "just so you know", "in short"),
    *("for what it's worth", "at any rate", "thank you", "kind of", "a bit", "as well", "at all"),
    *("not really", "i hate it", "last year", "just kidding", "for free", "or else", "no way"),
    *("what a waste", "in london", "i love it", "or so they claim", "right now", "for children"),
)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output_path = parser.parse_args().output
    rng, guard = random.Random(0), AdverbGuard()
    sentences = select_sentences(rng)
    queries = [query for s in sentences for query in _draw_positions(s.text, guard.top, rng)]
    model = load_mask_model(guard.mask_model, "guard.mask_model", "auto")
    predictions = chunked(zip(queries, model.compute_probabilities(queries), strict=True), 2)
    insertions = []
    for sentence, pair in zip(sentences, predictions, strict=True):
        part = "test" if rng.random() < _TEST_FRACTION else "train"
        generators = {
            additions: name for name, additions in _generate_additions(sentence, pair, guard, rng)
        }
        reference = sentence._asdict() | {"part": part}
        del reference["text"]
        insertions += [
            Insertion.model_validate(reference | {"generator": name, "additions": additions})
            for additions, name in generators.items()
        ]
    write_insertions(insertions, output_path)


def _draw_positions(text: str, top: int, rng: random.Random) -> list[MaskQuery]:
    """Return two positions in `text`. Each is before a word, but the second may be the end."""
    first, second = rng.sample([word.start for word in split_on_spaces(text)], 2)
    offsets = first, len(text) if rng.random() < 0.1 else second
    return [MaskQuery(text[:offset], text[offset:], top) for offset in offsets]


def _generate_additions(
    sentence: Sentence, predictions: list[Prediction], guard: AdverbGuard, rng: random.Random
) -> Iterator[tuple[str, tuple[Addition, ...]]]:
    """Yield each generator's name and additions. `predictions` are for two positions."""
    text = sentence.text
    offsets = [len(query.left) for query, _ in predictions]
    words = [list(probabilities) for _, probabilities in predictions]
    fillers = [adverbs.select_adverbs(*p, guard.min_adverb_share) for p in predictions]

    def add_word(position: int, word: str) -> Addition:
        return _create_addition(text, offsets[position], word)

    yield "paper", (add_word(0, rng.choice(words[0][:_PAPER_CANDIDATE_COUNT])),)
    if rng.random() < 0.6:  # the rank is log-uniform, so most words are plausible
        yield "word", (add_word(1, words[1][int(len(words[1]) ** rng.random()) - 1]),)
    for position in (0, 1):
        if fillers[position]:
            yield "guard", (add_word(position, rng.choice(fillers[position])),)
    if rng.random() < 0.5:
        yield "phrase", (_draw_phrase(text, offsets[0], rng),)
    if rng.random() < (0.7 if any(fillers) else 0.25):
        pair = (add_word(i, rng.choice((fillers[i] or words[i])[:3])) for i in (0, 1))
        yield "several", tuple(sorted(pair))


def _draw_phrase(text: str, random_offset: int, rng: random.Random) -> Addition:
    """Put a phrase at the start or end of `text`, after a comma, or at `random_offset`."""
    after_commas = [match.end() for match in re.finditer(r", (?=\S)", text)]
    offset = rng.choice([0, 0, len(text), len(text), random_offset, *after_commas[:2]])
    phrase = rng.choice(_PHRASES)
    if offset in (0, *after_commas) and rng.random() < 0.7:
        phrase += " ," if text.endswith(" .") else ","  # rt and sst2 are tokenized
    return _create_addition(text, offset, phrase)


def _create_addition(text: str, offset: int, words: str) -> Addition:
    return offset, f" {words}" if offset == len(text) else f"{words} "


if __name__ == "__main__":
    main()
