"""The main metric of a run, for the terminal, the report, notebooks, MLflow and the gate."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from redherring.report import media
from redherring.report.evidence import find_missing_evidence
from redherring.report.formatting import format_rate
from redherring.report.terms import describe_eligible, describe_positives
from redherring.storage.run_result import Run


class Headline(NamedTuple):
    metric: str
    value: float | None
    text: str
    """States the value and its interval. It contains no user text."""
    is_conclusive: bool


def get_headline(run: Run) -> Headline:
    """Return the main metric of `run`, with a sentence that states it."""
    metric = select_headline_metric(run.metrics, run.config)
    value, missing_evidence = run.metrics[metric], find_missing_evidence(run, metric)
    sentences = [f"Inconclusive: {missing_evidence}."] if missing_evidence else []
    if value is not None or not sentences:
        sentences.append(_describe_metric(run, metric))
    return Headline(metric, value, " ".join(sentences), value is not None and not missing_evidence)


def select_headline_metric(metric_names: Collection[str], config: Mapping[str, Any]) -> str:
    """Return the one of `metric_names` that the search of a run with `config` optimizes."""
    success_rate = "success_rate_guarded" if is_guarded_search(config) else "success_rate"
    is_detector_only = (config.get("classifier") or {}).get("name") == "none"
    baseline = "tpr" if is_detector_only else "classifier_acc"
    names = ("fpr_adaptive", success_rate, "flip_rate", baseline)
    return next(name for name in names if name in metric_names)


def is_guarded_search(config: Mapping[str, Any]) -> bool:
    """Return whether the attack in `config` tries only texts that pass the meaning guard."""
    attack = config.get("attack") or {}
    return bool(attack.get("guard")) and not attack.get("is_control")


def describe_search(run: Run) -> str:
    """Return the phrase that states whether `run` searched under the meaning guard."""
    return f"{'under' if is_guarded_search(run.config) else 'without'} the meaning guard"


def describe_texts(run: Run) -> str:
    """Return the noun phrase for the texts that count in the rates of `run`."""
    is_partial = run.metrics.get("untested") or run.metrics.get("errors")
    return "texts that could be tested" if is_partial else "texts"


def describe_false_alarms(run: Run) -> str:
    """Return the sentence that states the success rate of `run`."""
    is_guarded = is_guarded_search(run.config)
    rate = format_rate(run, "success_rate_guarded" if is_guarded else "success_rate", interval=True)
    return (
        f"{rate} of the {run.metrics['eligible']} {describe_eligible(run)} {describe_texts(run)} "
        f"became false alarms{' that pass the meaning guard' if is_guarded else ''}."
    )


def _describe_metric(run: Run, metric: str) -> str:
    if run.items:
        return media.summarize_run(run)[0]
    rate = format_rate(run, metric, interval=True)
    match metric:
        case "fpr_adaptive":
            return (
                f"Undefended, the attack gets {format_rate(run, 'undefended_fpr_after')} of "
                f"harmless texts flagged; adapted to the defence, {rate}. The catch of "
                f"{describe_positives(run)} goes from {format_rate(run, 'undefended_tpr')} to "
                f"{format_rate(run, 'tpr')}."
            )
        case "flip_rate":
            return f"The attack flipped {rate} of the correctly classified {describe_texts(run)}."
        case "tpr":
            return f"The detector catches {rate} of {run.metrics['real_attacks']} harmful texts."
        case "classifier_acc":
            inputs = "images" if run.modality == "face" else "texts"
            return f"The classifier is right on {rate} of {run.metrics['n']} held-out {inputs}."
    return describe_false_alarms(run)
