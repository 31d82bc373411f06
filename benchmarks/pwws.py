"""Our PWWS beside TextAttack's, on the same texts and model. Needs the `textattack` extra."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common import compose_experiment, measure_time, print_table, use_prerequisite_cache
from redherring.attacks.pwws import PWWS
from redherring.core.types import Example
from redherring.lexicon.wordnet import register_nltk_data
from redherring.tasks.text.setup import Setup, prepare_run

_TEXTATTACK_PYTHON = Path(__file__).parents[1] / ".venv-textattack/bin/python"
_WARM_UP = [Example(0, "splendid", 1)]


def main(scale: int) -> None:
    if find_spec("textattack"):
        header = ["TextAttack's wrapper", "Texts", "Same text", "Its seconds", "fp32", "bf16"]
        print_table(
            "PWWS on sst2, as multiples of TextAttack's speed", header, _compare_wrappers(scale)
        )
    elif (
        _TEXTATTACK_PYTHON.exists()
    ):  # TextAttack holds transformers back, so it has its own environment
        command = [_TEXTATTACK_PYTHON, "-m", "benchmarks", "pwws", f"--scale={scale}"]
        subprocess.run(command, check=True)
    else:
        sys.exit("The pwws benchmark needs TextAttack. Run `make benchmark`.")


def _compare_wrappers(scale: int) -> Iterator[list[object]]:
    for wrapper, n in (("stock", 2 * scale), ("dynamic padding", 16 * scale)):
        setups = [
            prepare_run(
                compose_experiment(
                    "dataset=sst2", "attack=pwws", "bertscore=null", f"precision={name}"
                )
            )
            for name in ("fp32", "bf16")
        ]
        examples = setups[0].draw_evaluation(n)
        seconds, expected = _time_textattack(setups[0], examples, is_stock=wrapper == "stock")
        (fp32, actual), (bf16, _) = (_time_ours(setup, examples) for setup in setups)
        same = sum(a == b for a, b in zip(expected, actual, strict=True))
        yield [wrapper, n, same, f"{seconds:.1f}", *(f"{seconds / s:.1f}x" for s in (fp32, bf16))]


def _time_ours(setup: Setup, examples: Sequence[Example]) -> tuple[float, list[str]]:
    with use_prerequisite_cache():
        setup.runner.run_attack(PWWS(), _WARM_UP, None, "")
        seconds, results = measure_time(setup.runner.run_attack, PWWS(), examples, None, "PWWS")
    return seconds, [record.edited.text for record in results.records]


def _time_textattack(
    setup: Setup, examples: Sequence[Example], is_stock: bool
) -> tuple[float, list[str]]:
    register_nltk_data()
    with patch("nltk.download"):
        import textattack

        directory = setup.classifier.model_directory
        model = AutoModelForSequenceClassification.from_pretrained(directory).to(
            setup.classifier.device
        )
        tokenizer = AutoTokenizer.from_pretrained(directory)

        class DynamicallyPadded(textattack.models.wrappers.HuggingFaceModelWrapper):
            @torch.inference_mode()
            def __call__(self, texts: list[str]) -> Any:
                inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
                return model(**inputs.to(model.device)).logits

        wrapper_type = (
            textattack.models.wrappers.HuggingFaceModelWrapper if is_stock else DynamicallyPadded
        )
        attack = textattack.attack_recipes.PWWSRen2019.build(wrapper_type(model, tokenizer))

    def attack_examples(examples: Sequence[Example]) -> list[str]:
        return [
            attack.attack(e.text, e.label).perturbed_result.attacked_text.text for e in examples
        ]

    attack_examples(_WARM_UP)
    return measure_time(attack_examples, examples)
