"""The page of a run's examples, which MLflow shows among its artifacts."""

from collections import Counter

from jinja2 import Environment, PackageLoader, StrictUndefined

from redherring.report.examples import get_class_name, mark_edits, sort_examples
from redherring.storage.run_result import Run

_FIXED_THRESHOLDS = {"wdr": 0.5, "rsv": 0.0, "uapad": 0.0}
_THRESHOLD_KEYS = {"fgws": "gamma"}  # other fitted states have "threshold"
_DEFAULT_THRESHOLD = 0.5  # if `detector.threshold` is null


def render_examples(run: Run, max_count: int) -> str:
    """Return an HTML document with the first `max_count` sorted examples of `run`, each whole."""
    environment = Environment(
        loader=PackageLoader("redherring.tracking"), autoescape=True, undefined=StrictUndefined
    )
    records = sort_examples(run)
    return environment.get_template("examples.html").render(
        run=run,
        records=records[:max_count],
        outcome_counts=Counter(record.outcome.value for record in records),
        threshold=find_threshold(run),
        mark_edits=mark_edits,
        get_class_name=get_class_name,
    )


def find_threshold(run: Run) -> float | None:
    """Return the score that a text of `run` must exceed to be flagged, or None if it is unknown."""
    name = run.get_option_name("detector")
    threshold, key = _FIXED_THRESHOLDS.get(name), _THRESHOLD_KEYS.get(name, "threshold")
    if "threshold" in run.details.get("defense", {}):
        threshold = run.details["defense"]["threshold"]
    elif key in run.details.get("detector", {}):
        threshold = run.details["detector"][key]
    elif "threshold" in run.config.get("detector", {}):
        threshold = run.config["detector"]["threshold"]
        threshold = _DEFAULT_THRESHOLD if threshold is None else threshold
    if threshold is None:
        return None
    # A callable may return its own flags, and a user's class may reuse a built-in name.
    predictions = [p for r in run.examples if not r.is_skipped for p in (r.before, r.after)]
    has_defense = run.get_option_name("defense") != "none"  # which may clear a flag
    is_consistent = all(
        p.flagged == (p.score > threshold) or (has_defense and not p.flagged) for p in predictions
    )
    return threshold if is_consistent else None
