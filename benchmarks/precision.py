"""How far fp16 and bf16 move real models' outputs from fp32."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.common import SST2_DISTILBERT, load_training_texts, print_table
from redherring import load_classifier
from redherring.core.types import MaskQuery
from redherring.metrics.bertscore import BertScore
from redherring.models import hardware
from redherring.models.masked_lm import load_mask_model


def main(scale: int) -> None:
    texts = load_training_texts("rt")[: 400 * scale] + load_training_texts("imdb")[: 20 * scale]
    margins, words, scores = _compute_outputs("fp32", texts)
    rows = []
    for precision in ("fp16", "bf16"):
        with _emulate_half_precision():
            half_margins, half_words, half_scores = _compute_outputs(precision, texts)
        errors = np.abs(half_margins - margins)
        shared = np.mean(
            [len({*a} & {*b}) / len(a) for a, b in zip(words, half_words, strict=True)]
        )
        figures = f"{errors.mean():.4f}", f"{errors.max():.3f}", f"{shared:.1%}"
        rows.append([precision, *figures, f"{np.abs(half_scores - scores).max():.0e}"])
    header = ["Precision", "Margin, mean", "Margin, max", "Mask words kept", "BERTScore, max"]
    print_table(f"Error against fp32 on {len(texts)} texts", header, rows)


def _compute_outputs(
    precision: str, texts: list[str]
) -> tuple[np.ndarray, list[list[str]], np.ndarray]:
    margins = np.diff(load_classifier(SST2_DISTILBERT, precision)(texts))
    halves = [text.partition(" the ") for text in texts[: len(texts) // 4]]
    gaps = [MaskQuery(left + article, right, 10) for left, article, right in halves]
    words = load_mask_model("google-bert/bert-base-uncased", "mask", "auto")(gaps, precision)
    pairs = [(gap.left + gap.right, f"{gap.left} very {gap.right}") for gap in gaps[::4]]
    return margins, words, np.array(BertScore(precision=precision)(pairs))


@contextmanager
def _emulate_half_precision() -> Iterator[None]:
    """On a CPU, round as a GPU does: half-precision operands, and sums in fp32."""
    if torch.cuda.is_available():
        yield
        return
    linear = functional.linear

    def multiply(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        outputs = linear(inputs.float(), weight.float(), None if bias is None else bias.float())
        return outputs.to(inputs.dtype)

    with (
        patch.multiple(hardware, has_fast_bf16=bool, has_fast_fp16=bool),
        patch.object(functional, "linear", multiply),
        patch("redherring.models.backends.linear.prefers_onednn", return_value=False),
    ):
        yield
