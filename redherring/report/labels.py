"""The labels that distinguish runs in tables and summaries."""

from collections.abc import Callable, Mapping, Sequence

from redherring.storage.run_result import Run

type LabelledRun = tuple[str, Run]


def label_runs(runs: Sequence[Run]) -> list[str]:
    """Return the name of each of `runs`, with the settings that differ among runs of that name."""
    return [" ".join(parts) for parts in list_label_parts(runs, lambda run: run.settings)]


def pair_with_labels(runs: Sequence[Run]) -> list[LabelledRun]:
    """Return each of `runs` as a (label, run) pair."""
    return list(zip(label_runs(runs), runs, strict=True))


def list_label_parts(
    runs: Sequence[Run], get_settings: Callable[[Run], Mapping[str, str]]
) -> list[list[str]]:
    """Return the words of each run's name, then those of `get_settings` that distinguish it."""
    settings = [(run.name, get_settings(run)) for run in runs]
    return [
        name.split(" ") + _list_differing_settings(own, [s for n, s in settings if n == name])
        for name, own in settings
    ]


def _list_differing_settings(
    settings: Mapping[str, str], others: Sequence[Mapping[str, str]]
) -> list[str]:
    return [
        f"{key}={value}"
        for key, value in settings.items()
        if any(other.get(key, value) != value for other in others)
    ]
