"""The text task: false-alarm and flip attacks on a classifier and its detector."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from redherring.core.edits import Edited
from redherring.core.import_utils import resolve_object
from redherring.core.objectives import FALSE_ALARM, Objective
from redherring.core.records import Prediction, Record
from redherring.metrics.statistics import Measures
from redherring.metrics.text import (
    BASELINE_REPLAY_TABLE,
    Traffic,
    compute_metrics,
    get_round_table_names,
)
from redherring.storage.run_result import Run
from redherring.tasks.metric_kinds import (
    CLASSIFIER_METRIC_KINDS,
    MetricKind,
    MetricKinds,
    infer_metric_kinds,
)
from redherring.tasks.protocol import Task
from redherring.tasks.text import commands, verification
from redherring.tasks.text.experiment import Experiment

_COST_METRIC_KINDS = dict.fromkeys(("classifier_rows", "search_seconds"), MetricKind.NUMBER)
_TIMING_METRIC_KINDS = dict.fromkeys(("ms_per_text", "undefended_ms_per_text"), MetricKind.NUMBER)
_RETRAINING_METRIC_KINDS = dict.fromkeys(
    ("retrained_acc_before", "retrained_acc_after"), MetricKind.RATE
)
_FRACTION_PREFIXES = tuple(
    prefix + name
    for prefix in ("", "undefended_")
    for name in ("auroc", "bertscore", "fpr_increase", "queue_precision", "triage_error")
)
_DEFENSE_TABLES = (
    *("undefended", "replayed", "undefended_real_attacks"),
    *("confident_attacks", "undefended_confident_attacks"),
    *("adaptive_attacks", "undefended_adaptive_attacks"),
)


class TextTask(Task[Experiment]):
    experiment_type = Experiment
    unrecorded_metrics = frozenset(CLASSIFIER_METRIC_KINDS).union(
        _COST_METRIC_KINDS, _TIMING_METRIC_KINDS, _RETRAINING_METRIC_KINDS
    )

    run_train = staticmethod(commands.run_train)
    run_attack = staticmethod(commands.run_attack)
    run_defend = staticmethod(commands.run_defend)
    find_record_mismatches = staticmethod(verification.find_record_mismatches)
    find_model_mismatches = staticmethod(verification.find_model_mismatches)

    def list_metrics(self, settings: Mapping[str, Any], command: str) -> MetricKinds:
        if command == "train":
            has_detector = "_target_" in settings["detector"]
            detection = _list_table_metrics(["real_attacks"]) if has_detector else {}
            return CLASSIFIER_METRIC_KINDS | detection
        objective = _get_objective(settings["attack"])
        if not objective.is_harmless:
            kinds = _list_table_metrics(["examples"], objective)
            return kinds | _RETRAINING_METRIC_KINDS | _COST_METRIC_KINDS
        tables = [
            "examples",
            "real_attacks",
            *[BASELINE_REPLAY_TABLE] * bool(settings.get("replay")),
        ]
        if command == "defend":
            tables += _list_defense_tables(settings["defense"])
        timing_kinds = _TIMING_METRIC_KINDS if settings.get("n_timing") else {}
        return _list_table_metrics(tables) | _COST_METRIC_KINDS | timing_kinds

    def compute_metrics(self, run: Run) -> Measures:
        return compute_metrics(run.tables, Traffic(**run.details["traffic"])) if run.tables else {}

    def count_records(self, run: Run) -> int:
        return len(verification.select_checked_records(run))


def _get_objective(attack_settings: Mapping[str, Any]) -> Objective:
    if "_target_" not in attack_settings:
        return FALSE_ALARM
    return resolve_object(attack_settings["_target_"], "attack._target_").objective


def _list_defense_tables(defense_settings: Mapping[str, Any]) -> list[str]:
    rounds = defense_settings.get("rounds")
    earlier_rounds = range(1, rounds) if isinstance(rounds, int) else ()
    return [*_DEFENSE_TABLES, *chain.from_iterable(map(get_round_table_names, earlier_rounds))]


def _list_table_metrics(tables: Sequence[str], objective: Objective = FALSE_ALARM) -> MetricKinds:
    """Compute the metrics of `tables` on one placeholder record, to learn their names and kinds."""
    record = Record(0, 0, Edited("text"), Prediction(), Prediction(), objective, meaning_kept=True)
    measures = compute_metrics({name: [record] for name in tables}, Traffic())
    return infer_metric_kinds(measures, _FRACTION_PREFIXES)


TASK = TextTask()
