"""States in sentences which setting is better, by how much and how surely."""

from collections.abc import Sequence

from redherring.metrics.outcomes import UNDEFENDED_ROUND
from redherring.metrics.paired import Difference
from redherring.report.formatting import format_percent, format_points
from redherring.report.pairing import Comparison, compare_with_round, find_difference
from redherring.report.ranking import Ranking
from redherring.report.seed_groups import SeedGroup

SIDE_EFFECT_METRICS = ("tpr", "fpr_before")
"""A change of the headline rate is a trade-off if one of these has the opposite verdict."""
NO_DEFENSE_LABEL = "no defence"
COMPARISON_LABELS = ("this setting", "the baseline")
_RATE_NAMES = {
    "fpr_after": "false positive rate under attack",
    "fpr_before": "false positive rate on clean texts",
    "success_rate": "attack's success rate on texts eligible in both",
    "success_rate_guarded": "attack's guarded success rate on texts eligible in both",
    "flip_rate": "attack's flip rate on texts eligible in both",
    "tpr": "catch of real attacks",
}
_OPENINGS = {
    "better": "{label} is better{scope} than {baseline}",
    "worse": "{label} is worse{scope} than {baseline}",
    "trade-off": "{label} against {baseline} is a trade-off",
    "unclear": "it is unclear whether {label} is better or worse{scope} than {baseline}",
}


def describe_ranking(ranking: Ranking) -> list[str]:
    """Return the verdict on the leader of `ranking` against the second, then against the rest."""
    leader, ((second, differences), *others) = ranking.leader, ranking.differences.items()
    metric, scope = leader.headline_metric, _get_scope(leader, second)
    verdict = _describe_differences(differences, metric, leader.label, second.label, scope)
    if not others:
        return [verdict]
    better_count = sum(_judge_differences(rates, metric) == "better" for _, rates in others)
    return [
        verdict,
        f"Those two have the lowest rates of {len(others) + 2} settings on the same texts. "
        f"{leader.label} is clearly better than {better_count} of the other {len(others)}.",
    ]


def describe_defense(group: SeedGroup) -> list[str]:
    """Return the verdict on the defence of `group` against none, if it has undefended results."""
    differences = compare_with_round(group, UNDEFENDED_ROUND)
    if not find_difference(differences, "fpr_after"):
        return []
    return [_describe_differences(differences, "fpr_after", group.label, NO_DEFENSE_LABEL)]


def describe_comparison(comparison: Comparison) -> str:
    """Return the verdict of `comparison`, which is paired."""
    group, baseline = comparison.group, comparison.baseline_group
    assert baseline is not None
    if not (group.is_conclusive and baseline.is_conclusive):
        return "There is no verdict, because a run is inconclusive."
    metric, scope = comparison.differences[0].metric, _get_scope(group, baseline)
    return _describe_differences(comparison.differences, metric, *COMPARISON_LABELS, scope)


def _describe_differences(
    differences: Sequence[Difference], metric: str, label: str, baseline: str, scope: str = ""
) -> str:
    """Return the verdict on `metric`, of `label` minus `baseline`, and on the side effects."""
    main, *side_effects = _select_differences(differences, metric)
    seeds = f"Over {main.seed_count} seeds" if main.seed_count > 1 else "On one seed"
    template = _OPENINGS[_judge_differences(differences, metric)]
    sentences = [
        f"{seeds}, {template.format(label=label, baseline=baseline, scope=scope)}: "
        f"the {_describe_change(main)}.",
        *(
            f"The {_describe_change(difference)}."
            for difference in side_effects
            if difference.metric == "tpr" or difference.verdict != "unclear"
        ),
    ]
    if not find_difference(differences, "tpr"):
        sentences.append("No real attack was scored in both, so the catch may differ.")
    return " ".join(sentences)


def _get_scope(group: SeedGroup, baseline: SeedGroup) -> str:
    """Return the words that keep "better" from meaning the stronger of two attacks."""
    attack, baseline_attack = (g.first_run.config.get("attack") for g in (group, baseline))
    return "" if attack == baseline_attack else " for the detector"


def _judge_differences(differences: Sequence[Difference], metric: str) -> str:
    """Return the verdict of `metric`, or "trade-off" if a side effect has the opposite one."""
    verdicts = [difference.verdict for difference in _select_differences(differences, metric)]
    is_trade_off = verdicts[0] != "unclear" and {"better", "worse"} <= set(verdicts)
    return "trade-off" if is_trade_off else verdicts[0]


def _select_differences(differences: Sequence[Difference], metric: str) -> list[Difference]:
    """Return the difference in `metric`, which must exist, then those in its side effects."""
    names = (metric, *SIDE_EFFECT_METRICS)
    return [match for name in names if (match := find_difference(differences, name))]


def _describe_change(difference: Difference) -> str:
    value, low, high = map(format_points, difference.estimate)
    return (
        f"{_RATE_NAMES[difference.metric]} is {format_percent(difference.other)} against "
        f"{format_percent(difference.baseline)} ({value} points, 95% interval {low} to {high})"
    )
