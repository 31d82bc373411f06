"""Draws more insertions to label: those that the guided attack prefers in train-part sentences.

A search exploits its judge's errors, so these are the examples that the meaning guard most needs.
"""

import random
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from benchmarks.common import compose_experiment
from redherring.attacks.proposals import rank_proposals
from redherring.core.edits import Edit, Edited
from redherring.core.oracle import Oracle
from redherring.core.scheduler import run_batched
from redherring.core.scores import compute_margin
from redherring.core.types import Example
from redherring.tasks.text.setup import prepare_run
from studies.insertions.references import Insertion, read_insertions, write_insertions

_SCREENED_COUNT = 20
_STRONGEST_COUNT, _RANDOM_COUNT = 4, 3
_SETTINGS = ("dataset=sst2", "attack=guided", "guard.threshold=0.45", "bertscore=null")


def main() -> None:
    parser = ArgumentParser("python -m studies.insertions.search_round", description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--sentences", type=int, default=400)
    arguments = parser.parse_args()
    sources = _draw_sources(arguments.sentences)
    setup = prepare_run(compose_experiment(*_SETTINGS))
    attack, texts = setup.experiment.attack, [source.load_edited().original for source in sources]
    assert attack is not None
    labels = setup.classifier(texts).argmax(axis=1).tolist()
    backends = setup.runner.create_backends(attack, None)
    jobs = (
        (sources[e.id], _select_additions(e, Oracle(e, backends, attack.get_budgets())))
        for e in map(Example, range(len(texts)), texts, labels, strict=True)
    )
    changes = {"generator": "search", "labels": ()}
    write_insertions(
        (
            source.model_copy(update=changes | {"additions": ((edit.start, edit.new),)})
            for source, edits in run_batched(jobs, width=16)
            for edit in edits
        ),
        arguments.output,
    )


def _draw_sources(count: int) -> list[Insertion]:
    """Return one insertion for each of `count` sentences that no earlier round has searched."""
    insertions = read_insertions()
    searched = {item.text_hash for item in insertions if item.generator == "search"}
    sources = {i.text_hash: i for i in insertions if i.part == "train"}
    remaining = [source for key, source in sources.items() if key not in searched]
    return random.Random(0).sample(remaining, min(count, len(remaining)))


async def _select_additions(example: Example, oracle: Oracle) -> list[Edit]:
    """Return the accepted additions that lower the margin most, and some random proposals."""
    proposals = await rank_proposals(example, oracle, (), Counter())
    selected = oracle.rng.sample(proposals[:100], min(_RANDOM_COUNT, len(proposals)))
    texts = [Edited(example.text, (edit,)) for edit in proposals[:_SCREENED_COUNT]]
    verdicts = await oracle.check_meaning(texts) if texts else []
    if accepted := [text for text, passed in zip(texts, verdicts, strict=True) if passed]:
        order = compute_margin(await oracle.classify(accepted), example.label).argsort()
        selected += [accepted[index].edits[0] for index in order[:_STRONGEST_COUNT]]
    return list(dict.fromkeys(selected))


if __name__ == "__main__":
    main()
