"""The gate on the command line: refused settings and exit statuses."""

from pathlib import Path

import pytest


def flag_nothing(texts):
    return [0.0] * len(texts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gate.max=20"], "Write 20% as 0.2"),
        (["gate.metric=auroc", "gate.min=90"], "from 0 to 1 for auroc"),
        (["gate.metric=fpr_increase", "gate.max=20"], "from -1 to 1"),
        (["gate.metric=tpr_low", "gate.min=0.8", "n_score=0"], "not measured with n_score=0"),
        (["gate.metric=queue_precision_after", "gate.min=0.8", "n_score=0"], "with n_score=0"),
        (["gate.metric=bertscore", "gate.min=0.8", "bertscore=null"], "with bertscore=null"),
        (["gate.metric=success_rate_guarded", "gate.max=0.2", "guard=null"], "with guard=null"),
        (["gate.min=-0.1"], "from 0 to 1"),
        (["gate.max=true"], "gate.max must be"),
        (["gate.max=nan"], "gate.max must be"),
        (["gate.max=20%"], "gate.max must be"),
        (["gate.min=0.5", "gate.max=0.2"], "is above gate.max"),
        (["gate.metric=sucess_rate", "gate.max=0.2"], "Did you mean 'success_rate'"),
        (["gate.metric=flip_rate", "gate.max=0.2"], "gate.metric cannot be"),
        (["gate.metric=fpr_adaptive", "gate.max=0.2"], "gate.metric cannot be"),
        (["gate.metric=overlap_high", "gate.max=2"], "has no interval"),
        (["gate.metric=tpr"], "needs a limit"),
        (["gate.metric=success_rate_guarded", "gate.max=0.2"], "Use attack=guided"),
        (["gate.metric=success_rate_guarded_high", "gate.max=0.2"], "Use attack=guided"),
        (
            [
                "attack=random",
                "attack.guard=true",
                "gate.metric=success_rate_guarded",
                "gate.max=1",
            ],
            "Use attack=guided",
        ),
    ],
)
def test_invalid_gate_is_refused_before_any_work(tiny_cli, empty_cache, arguments, message):
    status, output = tiny_cli("attack", *arguments)
    assert status == 1
    assert message in output
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    ("arguments", "expected_status", "message"),
    [
        (["gate.max=1"], 0, "Gate passed: success_rate is"),
        (["gate.metric=overlap", "gate.max=20"], 0, "Gate passed: overlap is"),
        (["gate.max=0.01"], 3, "above gate.max=0.01"),
        (["-m", "gate.metric=overlap", "gate.max=0,99"], 3, "above gate.max=0"),
        (
            ["detector=custom", f"detector.function={__name__}:flag_nothing", "gate.max=0.9"],
            3,
            "the detector flagged nothing, not even a real attack",
        ),
    ],
)
def test_gate_sets_the_exit_status_and_keeps_the_result(
    tiny_cli, arguments, expected_status, message
):
    status, output = tiny_cli("attack", *arguments)
    assert (status, message in output) == (expected_status, True), output
    assert list(Path().rglob("result.json"))
