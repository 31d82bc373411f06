"""Each stage follows its own seed, and work that ignores a seed is cached once."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from redherring import ConfigError, audit, load_detector
from redherring.attacks.pwws import PWWS
from redherring.attacks.random_words import RandomWords
from redherring.core.edits import Edited, split_words
from redherring.data.custom import ListData
from redherring.deployment.classifier_sources import Transformer
from redherring.detectors.rsv import RSV
from redherring.detectors.wdr import WDR
from redherring.storage.run_result import Run
from redherring.tasks.seeds import Seeds
from redherring.tasks.text import commands
from redherring.tasks.text.attack_runner import AttackRunner
from redherring.tasks.text.fitting import fit_detector
from redherring.tasks.text.setup import prepare_run
from tests.conftest import get_outcomes
from tests.support import tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:6]]


@dataclass(frozen=True, kw_only=True)
class RandomSubclass(PWWS):
    async def search(self, example, oracle):
        return Edited(example.text).replace(oracle.words(split_words)[0], str(oracle.rng.random()))


@dataclass(frozen=True, kw_only=True)
class SeedIgnoringRSV(RSV):
    ignores_seed = True

    def load(self, state, classifier, seed):
        return super().load(state, classifier, 0)


@pytest.fixture
def searched_texts(monkeypatch):
    """The texts that were searched instead of read from the cache."""
    texts, run_searches = [], AttackRunner._run_searches

    def record_texts(self, attack, context, fitted, examples):
        texts.extend(example.text for example in examples)
        return run_searches(self, attack, context, fitted, examples)

    monkeypatch.setattr(AttackRunner, "_run_searches", record_texts)
    return texts


def test_each_seed_changes_only_its_stage(experiment, mask_model, monkeypatch):
    build_model, train_seeds = Transformer.build_model, []

    def record_seed(self, corpus, seed, device):
        train_seeds.append(seed)
        return build_model(self, corpus, seed, device)

    def run_stages(**seeds):
        attack = RandomWords(mask_model=mask_model, budget=10)
        setup = prepare_run(experiment(attack=attack, seed=3, seeds=Seeds(**seeds)))
        records = setup.runner.run_attack(attack, tiny.DEMO.eval[:6], target, "attack").records
        return {
            "sample": setup.draw_evaluation(12),
            "train": (train_seeds[-1], setup.sampler.draw_train()),
            "fit": (setup.sampler.draw_fit(60), fit_detector(setup).state),
            "attack": [record.edited for record in records],
        }

    monkeypatch.setattr(Transformer, "build_model", record_seed)
    target = fit_detector(prepare_run(experiment()))
    baseline = run_stages()
    for stage in baseline:
        outputs = run_stages(**{stage: 0})
        assert [name for name in outputs if outputs[name] != baseline[name]] == [stage]


def test_seeds_override_seed_in_every_stage(experiment, mask_model, tmp_path, monkeypatch):
    components = {"attack": RandomWords(mask_model=mask_model, budget=10), "detector": RSV(votes=3)}
    expected = commands.run_attack(experiment(seed=2, **components))
    monkeypatch.setenv("REDHERRING_CACHE", str(tmp_path / "other"))
    seeds = Seeds(sample=2, train=2, fit=2, attack=2)
    run = commands.run_attack(experiment(seed=7, seeds=seeds, **components))
    assert (run.tables, run.detector) == (expected.tables, expected.detector)


def test_pwws_searches_a_text_once_across_seeds_and_data_sets(experiment, searched_texts):
    for seed, texts in enumerate((TEXTS[:4], TEXTS[::-1])):
        settings = {"dataset": ListData(texts=texts), "detector": RSV(votes=1), "attack": PWWS()}
        run = commands.run_attack(experiment(seed=seed, **settings))
    assert sorted(searched_texts) == sorted(TEXTS)
    assert {record.id: record.edited.original for record in run.examples} == dict(enumerate(texts))


@pytest.mark.parametrize(
    ("components", "stage", "expected_search_count"),
    [
        ({"attack": RandomSubclass()}, "attack", 2),
        ({"detector": WDR()}, "attack", 1),
        ({"detector": RSV(votes=1)}, "fit", 2),
        ({"detector": SeedIgnoringRSV(votes=1)}, "fit", 1),
    ],
)
def test_search_is_repeated_only_if_it_may_depend_on_the_seed(
    experiment, searched_texts, components, stage, expected_search_count
):
    for seed in (0, 1):
        settings = {"seeds": Seeds(**{stage: seed}), "n": 6, "n_score": 0}
        run = commands.run_attack(experiment(**settings, **components))
    text = next(r.edited.original for r in run.examples if r.is_eligible and r.edited.edits)
    assert searched_texts.count(text) == expected_search_count


def test_saved_detector_and_verify_use_the_fit_seed(tiny_cli, cli):
    settings = "detector=rsv", "detector.votes=3", "seed=1", "seeds.fit=5", "n=6", "n_score=0"
    assert tiny_cli("attack", *settings, "hydra.run.dir=run")[0] == 0
    run = Run.load(Path("run"))
    assert (run.detector["seed"], run.settings["seeds.fit"]) == (5, "5")
    verdicts = load_detector("run")([record.input_after for record in run.examples])
    assert [v.score for v in verdicts] == pytest.approx([r.after.score for r in run.examples])
    assert cli("verify", "run")[0] == 0


def test_audit_takes_seeds_as_a_mapping(checkpoint):
    def run_audit(**settings):
        options = {"attack": PWWS(), "guard": None, "n": 3}
        return audit(TEXTS, checkpoint(), RSV(votes=1), **options, **settings).run

    run = run_audit(seeds={"sample": 4, "fit": 4})
    assert run.config["seeds"] == {"sample": 4, "train": None, "fit": 4, "attack": None}
    assert get_outcomes(run) == get_outcomes(run_audit(seed=4)) != get_outcomes(run_audit())
    with pytest.raises(ConfigError, match=r"no setting seeds\.sampel\. Did you mean seeds\.sample"):
        run_audit(seeds={"sampel": 4})
