"""WDR's rows on a GPU, from texts to features, beside transformers and the matrix units' rate."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks import peers
from benchmarks.common import load_training_texts, measure_time, print_table
from redherring import load_classifier
from redherring.core.types import Floats
from redherring.detectors.wdr import WDR
from redherring.models import hardware
from redherring.models.rows import count_tokens

_FAMILIES = ("DistilBERT", "BERT")
_TEXTS_PER_ROUND = {"rt": 2000, "imdb": 48}
_PEER_BATCH_SIZES = {"rt": (512, 2048), "imdb": (64, 256)}
_ROUNDS = 2


class _StringClassifier:
    """What WDR needs of a classifier, from a function of strings."""

    def __init__(self, classify: Callable[[Sequence[str]], Floats], ours: Any) -> None:
        self.classify, self.get_window, self.unknown_token = (
            classify,
            ours.get_window,
            ours.unknown_token,
        )

    def __call__(self, texts: Sequence[str]) -> Floats:
        return self.classify(texts)


def main(scale: int) -> None:
    if hardware.choose_device("auto").type != "cuda":
        print("\nwdr_rows needs a GPU.")
        return
    matrix_rate = max(peers.measure_matrix_rate(name) for name in ("fp16", "bf16"))
    header = ["Family", "Texts", "Rows/s", "Of the matrix rate", "transformers", "Compiled"]
    title = f"WDR's rows, where a half-precision product reaches {matrix_rate / 1e12:.0f} TFLOP/s"
    print_table(title, header, _compare_families(scale, matrix_rate))


def _compare_families(scale: int, matrix_rate: float) -> Iterator[list[str]]:
    texts = {dataset: load_training_texts(dataset) for dataset in _TEXTS_PER_ROUND}
    for family in _FAMILIES:
        with TemporaryDirectory() as directory:
            model, tokenizer = peers.save_with_head(peers.BASES[family], Path(directory))
            ours = load_classifier(directory, "auto")
        forwards = [
            peers.wrap_transformers(model, tokenizer, ours.device, c) for c in (False, True)
        ]
        for dataset, count in _TEXTS_PER_ROUND.items():
            peer_classifiers = [
                _StringClassifier(partial(peers.classify_sorted, forward, tokenizer, size), ours)
                for forward in forwards
                for size in _PEER_BATCH_SIZES[dataset]
            ]
            size = min(count * scale, len(texts[dataset]) // (_ROUNDS + 1))
            for classifier in (ours, *peer_classifiers):
                WDR().compute_features(texts[dataset][-size // 2 :], classifier)
            samples = (
                texts[dataset][start : start + size] for start in range(0, _ROUNDS * size, size)
            )
            rounds = [_time_round(ours, peer_classifiers, sample) for sample in samples]
            rate, flops, eager, compiled = map(median, zip(*rounds, strict=True))
            ratios = f"{flops / matrix_rate:.0%}", f"{eager:.1f}x", f"{compiled:.1f}x"
            yield [family, dataset, f"{rate:,.0f}", *ratios]


def _time_round(
    ours: Any, peer_classifiers: list[_StringClassifier], texts: list[str]
) -> list[float]:
    """Return our rows a second, our FLOP/s, and our speed over the eager and compiled peers'."""
    first_row = ours.computed_row_count
    seconds, *peer_seconds = (
        measure_time(WDR().compute_features, texts, c)[0] for c in (ours, *peer_classifiers)
    )
    rows: set[bytes] = set()

    def record_rows(batch: Sequence[str]) -> Floats:
        rows.update(ours.base_backend.encoder(batch))
        return np.zeros((len(batch), 2))

    WDR().compute_features(texts, _StringClassifier(record_rows, ours))
    flops = _count_flops(ours.base_backend.model.config, np.array(list(map(count_tokens, rows))))
    torch.cuda.empty_cache()
    ratios = np.reshape(peer_seconds, (2, -1)).min(axis=1) / seconds
    return [(ours.computed_row_count - first_row) / seconds, flops / seconds, *ratios]


def _count_flops(config: Any, lengths: np.ndarray) -> float:
    """Count the products that we run, so not the last layer's, which is for one position."""
    width = config.hidden_size
    layer_flops = 24.0 * width**2 * lengths + 4.0 * width * lengths**2
    return (config.num_hidden_layers - 1) * layer_flops.sum()
