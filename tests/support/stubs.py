"""Models whose outputs can be computed by hand, for the unit tests of attacks and detectors."""

import numpy as np

from redherring.core.oracle import Oracle, OracleBackends
from redherring.core.recipes import AttackContext, Evidence
from redherring.core.scheduler import run_coroutine
from redherring.core.types import Example
from redherring.models.backends.callable import CallableClassifier
from tests.support import tiny

FIT_TEXTS = [example.text for example in tiny.DEMO.fit]


def sum_weights(text, weights):
    return sum(weights.get(word, 0) for word in text.split())


def create_linear_classifier(weights):
    """Return a classifier whose logits are 0 and the sum of the `weights` of a text's words."""

    def compute_logits(texts):
        return np.array([[0, sum_weights(text, weights)] for text in texts])

    return CallableClassifier(compute_logits, ["probe"], "linear", outputs="logits")


def build_evidence(classifier, train=(), clean=FIT_TEXTS, real_attacks=()):
    examples = [Example(0, text, 0) for text in train]
    return Evidence(classifier, examples, clean, lambda: list(real_attacks), seed=0)


def run_search(attack, text, weights=None, *, train=(), genre=None, fit_successes=(), **backends):
    """Run `attack` on `text` of class 1. Return the edited text and the oracle.

    The classifier is linear in `weights`. `backends` are the oracle's other batch functions.
    """
    defaults = {
        "classify": weights and create_linear_classifier(weights),
        "get_window": lambda text: range(len(text)),
        **dict.fromkeys(["detect", "infill", "keeps_meaning", "propose_additions"]),
    }
    example = Example(0, text, 1, genre=genre)
    oracle = Oracle(example, OracleBackends(**defaults | backends), attack.get_budgets())
    search = attack.prepare_search(
        AttackContext(lambda: train, None, None, lambda _: fit_successes)
    )
    return run_coroutine(search(example, oracle)), oracle
