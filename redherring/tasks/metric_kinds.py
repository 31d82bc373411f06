"""The range of each metric, which determines the limits that a gate accepts for it."""

from enum import Enum, auto

from redherring.metrics.statistics import Measures, Rate


class MetricKind(Enum):
    RATE = auto()
    """From 0 to 1, with an interval."""
    FRACTION = auto()
    """At most 1, without an interval."""
    NUMBER = auto()


type MetricKinds = dict[str, MetricKind]

CLASSIFIER_METRIC_KINDS: MetricKinds = {"classifier_acc": MetricKind.RATE, "n": MetricKind.NUMBER}


def infer_metric_kinds(measures: Measures, fraction_prefixes: tuple[str, ...]) -> MetricKinds:
    """Return the kind of each of `measures`. Fractions start with one of `fraction_prefixes`."""

    def infer_kind(name: str) -> MetricKind:
        if isinstance(measures[name], Rate):
            return MetricKind.RATE
        return MetricKind.FRACTION if name.startswith(fraction_prefixes) else MetricKind.NUMBER

    return {name: infer_kind(name) for name in measures}
