"""`defense.rounds`: what each round is fitted on, caches and stores."""

from dataclasses import replace
from pathlib import Path

from redherring.defenses.adv_wdr import AdvWDR
from redherring.detectors.wdr import WDR
from redherring.storage.run_result import Run
from redherring.tasks.registry import get_task
from redherring.tasks.text import commands
from redherring.tasks.text.fitting import fit_defended_detector
from redherring.tasks.text.setup import prepare_run


def record_false_alarms(monkeypatch):
    """Return a list that receives the false alarms of each later fit of WDR."""
    false_alarms, fit = [], WDR.fit

    def record_fit(self, evidence):
        false_alarms.append(list(evidence.false_alarms))
        return fit(self, evidence)

    monkeypatch.setattr(WDR, "fit", record_fit)
    return false_alarms


def test_round_adds_the_false_alarms_against_the_last_detector(experiment, monkeypatch):
    false_alarms = record_false_alarms(monkeypatch)
    setup = prepare_run(experiment(defense=AdvWDR(n_train=15, rounds=3)))
    rounds = fit_defended_detector(setup).list_rounds()
    assert len(false_alarms) == len(rounds) == 4
    attack, examples = setup.experiment.attack, setup.sampler.draw_fit(15)
    for target, old, new in zip(rounds, false_alarms, false_alarms[1:], strict=False):
        records = setup.runner.run_attack(attack, examples, target, "attack").records
        added = [r.input_after for r in records if r.correct_after and r.input_after not in old]
        assert added
        assert new == old + added


def test_earlier_round_is_the_cached_result_of_a_shorter_run(experiment, monkeypatch):
    def run_rounds(rounds):
        return commands.run_defend(experiment(n=6, defense=AdvWDR(n_train=15, rounds=rounds)))

    longest = run_rounds(3)
    false_alarms = record_false_alarms(monkeypatch)
    for number in (1, 2):
        run = run_rounds(number)
        assert longest.tables[f"round_{number}"] == run.examples
        assert longest.tables[f"round_{number}_real_attacks"] == run.tables["real_attacks"]
        for name in ("fpr_adaptive", "tpr"):
            assert longest.metrics[f"{name}_round_{number}"] == run.metrics[name]
            assert longest.intervals[f"{name}_round_{number}"] == run.intervals[name]
        assert sum("_round_" in name for name in run.metrics) == 2 * (number - 1)
    assert false_alarms == []


def test_verify_scores_each_round_with_its_own_detector(tiny_cli, cli):
    defense = "defense=adv_wdr", "defense.n_train=15", "defense.rounds=2"
    gate = "gate.metric=tpr_round_1", "gate.max=1"
    status, output = tiny_cli("defend", *defense, *gate, "n=6", "hydra.run.dir=run")
    assert status == 0, output
    run = Run.load(Path("run"))
    assert get_task("text").list_metrics(run.config, "defend").keys() >= run.metrics.keys()
    assert cli("verify", "run")[0] == 0

    swapped = run.detector | {"earlier_states": [run.detector["defense"]["state"]]}
    replace(run, detector=swapped).save(Path("swapped"))
    status, output = cli("verify", "swapped")
    assert (status, "round_1, id" in output, "examples, id" in output) == (1, True, False)

    replace(run, metrics=run.metrics | {"fpr_adaptive_round_1": 2}).save(Path("edited"))
    status, output = cli("verify", "edited")
    assert (status, "fpr_adaptive_round_1: stored" in output) == (1, True)
