"""Every text feature through Python and the command line, on one text and on many.

All use the SST-2 DistilBERT, whose speed does not depend on what the texts are about.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

import pandas as pd

from benchmarks.common import (
    LENGTHS,
    SST2_DISTILBERT,
    compose_experiment,
    load_training_texts,
    measure_time,
    print_table,
    run_command,
    use_prerequisite_cache,
)
from redherring import DataError, audit, load_classifier
from redherring.core.edits import Edited, split_on_spaces
from redherring.core.types import MaskQuery
from redherring.models.masked_lm import load_mask_model
from redherring.tasks.text.fitting import (
    collect_fit_inputs,
    fit_detector,
)
from redherring.tasks.text.setup import Setup, prepare_run

_WORDS_PER_TIMING = 12_000  # through a model of DistilBERT's size: about 3 seconds on two cores
_MAX_COST_FACTOR = 8  # times that; beyond it, a timing is left to a larger --scale
# A detector's speed does not depend on how well it is fitted.
_SMALL_FIT = ("dataset=sst2", "n_fit=24", "bertscore=null")
_DETECTORS = {
    "wdr": "",
    "fgws": "",
    "repair": "",
    "uapad": "detector.steps=10",
    "rsv": "",
    "rde": "detector.n_train=100",
    "mlmd": "",
    "addmu": "detector.n_reference=10",
    "huggingface": f"detector.checkpoint={SST2_DISTILBERT} detector.label=0",
}
_BUDGETS = dict.fromkeys(("redherring", "detector_only", "random", "guided"), 10)
_BUDGETS |= dict.fromkeys(("pwws", "samanta_mehta"), 300) | {"adaptive_pwws": 5}


class Feature(NamedTuple):
    name: str
    run: Callable[[list[str]], object]
    estimate_row_count: Callable[[int], float]
    """Roughly, for a text of this many words. It only sets how many texts are timed."""
    min_text_count: int = 1


def main(scale: int) -> None:
    texts = {dataset: _select_typical_texts(load_training_texts(dataset)) for dataset in LENGTHS}
    header = [f"{dataset}, {len(next(values).split())} words" for dataset, values in texts.items()]
    features = (
        [f.name, *(_time_feature(f, values, scale) for values in texts.values())]
        for f in _list_features()
    )
    print_table("Python: seconds (texts)", ["Feature", *header], features)
    print_table(
        "Command line: seconds (texts)", ["Command", *LENGTHS], _time_commands(texts, scale)
    )


def _select_typical_texts(texts: list[str]) -> Iterator[str]:
    """Yield `texts` of about the median length, once each, so that no timing is cached."""
    median_length = median(len(text.split()) for text in texts)
    return (text for text in texts if abs(len(text.split()) / median_length - 1) < 0.15)


def _time_feature(feature: Feature, texts: Iterator[str], scale: int) -> str:
    words = len(next(texts).split())
    text_count = _WORDS_PER_TIMING * scale / (words * feature.estimate_row_count(words))
    if text_count * _MAX_COST_FACTOR < feature.min_text_count:
        return "left out"
    timings = []
    for n in sorted(
        {feature.min_text_count, max(feature.min_text_count, min(int(text_count), 48))}
    ):
        with use_prerequisite_cache():
            seconds, _ = measure_time(feature.run, [next(texts) for _ in range(n)])
        timings.append(f"{seconds:.2f} ({n})")
    return ", ".join(timings)


def _list_features() -> Iterator[Feature]:
    settings = compose_experiment("dataset=sst2")
    mask = load_mask_model(settings.attack.mask_model, "attack.mask_model", "auto")
    simple = [
        Feature("`load_classifier`", load_classifier(SST2_DISTILBERT), lambda _: 1),
        Feature(
            "Mask model", lambda ts: mask([MaskQuery("", text, 10) for text in ts]), lambda _: 2
        ),
        Feature(
            "Meaning guard",
            lambda ts: settings.guard.check_edits(list(map(_insert_word, ts))),
            lambda _: 4,
        ),
        Feature(
            "BERTScore", lambda ts: settings.bertscore([(t, f"so {t}") for t in ts]), lambda _: 10
        ),
    ]
    for feature in simple:
        feature.run(["this is good , and loads the model"])
        yield feature
    for name, overrides in _DETECTORS.items():
        setup = prepare_run(compose_experiment(*_SMALL_FIT, f"detector={name}", *overrides.split()))
        fitted = fit_detector(setup)
        recipe, detect = fitted.recipe, fitted.load(setup.classifier, 0)
        detect(["an unheardof word loads what is needed"])
        yield Feature(f"{name}: call", detect, recipe.estimate_row_count)
        if recipe.is_fitted:
            fit, label = partial(_fit_recipe, setup, recipe), f"{name}: fit {overrides}".strip()
            yield Feature(
                label, fit, lambda w, recipe=recipe: 2 * max(recipe.estimate_row_count(w), 25), 10
            )
    for name, budget in _BUDGETS.items():
        attack = compose_experiment(f"attack={name}", f"attack.budget={budget}").attack
        attack = replace(attack, n_retrain=0) if attack.requires_training_data else attack
        rows = (lambda words: 2 * words + 40) if budget == 10 else (lambda words: 300)
        yield Feature(f"`audit`, {name}, budget {budget}", partial(_run_audit, attack), rows)


def _insert_word(text: str) -> Edited:
    return Edited(text).insert("really", before=split_on_spaces(text)[2])


def _fit_recipe(setup: Setup, recipe: object, texts: Sequence[str]) -> None:
    """Reversed texts stand in for PWWS's, which has a row of its own."""
    pairs = [(text, " ".join(text.split()[::-1])) for text in texts]
    evidence = replace(collect_fit_inputs(setup).evidence, clean=texts)
    with suppress(DataError):  # WDR ends by refusing trees that so few texts leave without a split
        recipe.fit(replace(evidence, find_real_attacks=lambda: pairs))


def _run_audit(attack: object, texts: list[str]) -> None:
    fit_on = "demo" if attack.requires_training_data else None
    never_flag = lambda texts: [False] * len(texts)  # noqa: E731
    audit(texts, SST2_DISTILBERT, never_flag, attack=attack, n_score=0, fit_on=fit_on)


def _time_commands(texts: dict[str, Iterator[str]], scale: int) -> Iterator[list[str]]:
    sizes = {"rt": (1, 16 * scale), "ag_news": (1, 4 * scale), "imdb": (1, 2 * scale)}
    overrides = (
        "dataset=file dataset.path=texts.csv detector=rsv detector.votes=2 n_score=0".split()
    )
    timings = []
    with use_prerequisite_cache() as directory:
        for dataset, counts in sizes.items():
            cell = []
            for n in counts:
                rows = [next(texts[dataset]) for _ in range(n)]
                pd.DataFrame({"text": rows}).to_csv(directory / "texts.csv", index=False)
                model = f"classifier.checkpoint={SST2_DISTILBERT}"
                usage = run_command(directory, "attack", *overrides, model, "attack.budget=10")
                cell.append(f"{usage.seconds:.1f} ({n})")
            timings.append(", ".join(cell))
        yield [
            "`attack`, RS&V with 2 votes, budget 10, and the meaning guard, BERTScore and MLflow",
            *timings,
        ]
        for arguments in (
            ["attack", "--help"],
            ["train", "dataset=sst2", "n_accuracy=100", "hydra.run.dir=trained"],
            [
                "defend",
                "dataset=sst2",
                "detector=fgws",
                "n_fit=24",
                "n=2",
                "attack.budget=10",
                "hydra.run.dir=d",
            ],
            ["verify", "d"],
            ["report", "outputs"],
            ["export", "d"],
        ):
            seconds = run_command(directory, *arguments).seconds
            label = " ".join(part for part in arguments if not part.startswith("hydra"))
            yield [f"`{label}`", f"{seconds:.1f}", "", ""]
