"""The terms that depend on whether a run has a classifier, and on where its positives are from."""

from redherring.storage.run_result import Run


def has_classifier(run: Run) -> bool:
    """Return False if `run` had `classifier=none`."""
    return not run.details.get("classifier", {}).get("is_absent")


def has_labelled_positives(run: Run) -> bool:
    """Return whether the catch rate of `run` is of rows with `dataset.positive_labels`."""
    labels = (run.config.get("dataset") or {}).get("positive_labels")
    return bool(labels) and "flip_rate" not in run.metrics


def describe_positives(run: Run) -> str:
    """Return the plural noun for what the detector of `run` should catch."""
    return "harmful texts" if has_labelled_positives(run) else "real attacks"


def describe_eligible(run: Run) -> str:
    """Return the adjectives for the texts that a false-alarm attack of `run` may succeed on."""
    return f"{'correct' if has_classifier(run) else 'harmless'}, unflagged"
