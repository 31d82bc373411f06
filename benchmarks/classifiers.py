"""Each classifier family beside the fastest peer, on the same texts in one run.

The peer is ONNX Runtime in fp32 on a CPU, and transformers in bf16 on a GPU. It gets sorted
batches, at the best of a few sizes. T5's peer is transformers on both.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import peers
from benchmarks.common import LENGTHS, load_training_texts, measure_time, print_table
from redherring import load_classifier
from redherring.core.types import Floats

type Scorer = Callable[[Sequence[str]], Floats]
_TEXTS_PER_ROUND = {"rt": 192, "ag_news": 64, "imdb": 10}
_BATCH_SIZES = {"rt": (8, 16), "ag_news": (2, 8), "imdb": (1, 2)}
_GPU_FACTOR = 32  # more texts, and larger batches
_ROUNDS = 2


def main(scale: int) -> None:
    rates = {name: peers.measure_matrix_rate(name) / 1e9 for name in ("fp32", "auto")}
    limits = ([name, f"{rate:.0f}"] for name, rate in rates.items())
    print_table("The machine's best matrix product", ["Precision", "GFLOP/s"], limits)
    header = ["Family", "Texts", "Peer, texts/s", "fp32", "auto", "Largest fp32 logit error"]
    print_table("Classifiers, as multiples of the peer", header, _compare_families(scale))


def _compare_families(scale: int) -> Iterator[list[str]]:
    texts = {dataset: load_training_texts(dataset) for dataset in LENGTHS}
    for family, base in peers.BASES.items():
        with TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            model, tokenizer = peers.save_with_head(base, directory)
            ours = load_classifier(directory)
            factor = 1 if ours.device.type == "cpu" else _GPU_FACTOR
            is_onnx = factor == 1 and family != "T5"
            forward = (
                peers.wrap_onnx(model, directory)
                if is_onnx
                else peers.wrap_transformers(model, tokenizer, ours.device)
            )
            paths = [ours, load_classifier(directory, "auto")]
            for dataset in LENGTHS:
                sizes = (size * factor for size in _BATCH_SIZES[dataset])
                peer_scorers = [
                    partial(peers.classify_sorted, forward, tokenizer, size) for size in sizes
                ]
                count = _TEXTS_PER_ROUND[dataset] * scale * factor
                yield [family, dataset, *_time_scorers(peer_scorers, paths, texts[dataset], count)]


def _time_scorers(
    peer_scorers: list[Scorer], ours: list[Scorer], texts: list[str], count: int
) -> list[str]:
    count = min(count, len(texts) // (_ROUNDS + 1))  # each round and the warm-up get their own
    for score in (*peer_scorers, *ours):
        score(texts[-max(2, count // 4) :])
    rounds, error = [], 0.0
    for start in range(0, _ROUNDS * count, count):  # new texts, so that our cache never answers
        seconds, logits = zip(
            *(
                measure_time(score, texts[start : start + count])
                for score in (*peer_scorers, *ours)
            ),
            strict=True,
        )
        peer = min(seconds[:-2])
        rounds.append([count / peer, peer / seconds[-2], peer / seconds[-1]])
        error = max(error, np.abs(logits[0] - logits[-2]).max())
    rate, fp32, auto = map(median, zip(*rounds, strict=True))
    return [f"{rate:.1f}", f"{fp32:.2f}x", f"{auto:.2f}x", f"{error:.0e}"]
