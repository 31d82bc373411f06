"""Every option builds, and an invalid setting is refused before any work."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir

from redherring.cli.config import build_experiment, get_config_directory, resolve_settings
from redherring.storage.run_result import Run
from redherring.tasks.registry import get_task

OPTIONS = sorted(
    f"{path.parent.name}={path.stem}" for path in get_config_directory().glob("*/*.yaml")
)


REQUIRED_OVERRIDES = {
    "dataset=file": ["dataset.path=data.csv"],
    "experiment=benchmark": ["dataset=rt"],
    "dataset=hub": ["dataset.id=owner/name"],
    "classifier=custom": ["classifier.function=builtins:len"],
    "detector=custom": ["detector.function=builtins:len"],
    "classifier=none": ["detector=custom", "detector.function=builtins:len", "defense=none"],
    "detector=huggingface": ["detector.checkpoint=owner/name"],
    "defense=finetune": ["detector=huggingface", "detector.checkpoint=owner/name"],
    "detector=llm": ["detector.checkpoint=owner/name", "detector.prompt='Toxic? {text}'"],
    "detector=http": [
        *("detector.url=http://127.0.0.1/", "detector.request={comment:{body:'{text}'}}"),
        "detector.score_path='results[0].score'",
    ],
    **dict.fromkeys(
        ("dataset=speech", "classifier=wav2vec2", "attack=carlini_wagner"), ("experiment=speech",)
    ),
    **dict.fromkeys(
        ("dataset=faces", "classifier=resnet", "classifier=dinov2", "attack=eyeglasses"),
        ("experiment=face",),
    ),
}


@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_composes_and_builds(option):
    if option == "attack=textattack" and not find_spec("textattack"):
        pytest.skip("needs the extra")
    command = "train" if option == "detector=none" else "defend"
    with initialize_config_dir(str(get_config_directory())):
        config = compose(command, [option, *REQUIRED_OVERRIDES.get(option, [])])
    experiment = build_experiment(resolve_settings(config))
    group, name = option.split("=")
    if option in ("experiment=speech", "experiment=face"):
        assert type(experiment) is get_task(name).experiment_type
    elif name == "benchmark":
        assert (experiment.attack.budget, experiment.n, experiment.n_timing) == (20, 100, 32)
    elif group == "experiment":
        assert experiment.detector.variant == ("original" if name == "exact" else "paper")
        assert (experiment.precision, experiment.screening) == ("fp32", False)
    else:
        assert getattr(getattr(experiment, group), "name", "none") == name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["detector=wrd"], "Did you mean 'wdr'"),
        (["bugdet=5"], "Could not override 'bugdet'"),
        (["seeds.fit=-1"], "seeds.fit must be a whole number"),
        (["seeds.sample=4294967296"], "seeds.sample must be below 2**32"),
        (["+seeds.atack=1"], "Did you mean seeds.attack?"),
        (["seeds=3"], "seeds cannot be 3"),
        (["defense=adv_wdr", "defense.rounds=0"], "defense.rounds must be a whole number"),
        (["n=0"], "n must be a whole number"),
        (["detector=wdr,fgws"], "Add -m to sweep"),
        (["precision=fp8"], "Choose from: auto, fp32, bf16, fp16"),
        (["fit_precision=fp8"], "fit_precision cannot be"),
        (["attack.budget=2000000"], "The limit is 1,000,000"),
        (["dataset=file"], "Give dataset.path=..."),
        (["dataset=file", "dataset.path=l'été=1.csv"], "There is no file l'été=1.csv"),
        (["classifier.checkpoint=./models/missing"], "neither a directory nor a model"),
        (["detector=fgws", "defense=adv_wdr"], "cannot defend detector=fgws"),
        (["detector=none"], "needs a detector"),
        (["dataset=speech"], "dataset=speech needs experiment=speech"),
        (["attack.guard=true", "guard=null"], "guard cannot be null"),
        (["shards=2", "shard=2"], "shard must be below shards"),
        (
            ["detector=custom", "detector.function=missing:detect"],
            "Cannot import detector.function",
        ),
        (["tracking.log_texts=never"], "tracking.log_texts cannot be 'never'"),
        (["tracking.log_texts=null"], "tracking.log_texts cannot be None"),
        (["tracking.experiment="], "tracking.experiment cannot be empty"),
        (["~tracking.log_texts"], "tracking must be a section"),
        (["n_fit=true"], "n_fit must be a number"),
        (["attack.candidates=2.5"], "attack.candidates cannot be 2.5"),
        (["guard.threshold=nan"], "guard.threshold cannot be nan"),
        (["classifier.training.epochs=two"], "classifier.training.epochs cannot be 'two'"),
        (["dataset=file", "dataset.path=1.10"], "parsed as the number 1.1. Quote it"),
        (["bertscore=no"], "bertscore cannot be 'no'"),
        (["+n_fitt=5"], "no setting n_fitt. Did you mean n_fit?"),
        (["+tracking.log_text=false"], "Did you mean tracking.log_texts?"),
        (["+preset.budgett=5"], "Did you mean preset.budget?"),
        (["+attack.budgett=5"], "Did you mean attack.budget?"),
        (["+defense.n_train=5"], "no setting defense.n_train"),
        (["defense.name=adv_wdr"], "defense=adv_wdr has no _target_"),
        (["~guard._target_"], "guard has no _target_"),
        (["detector._target_=missing.Detector"], "Cannot import detector._target_"),
        (["detector=custom", "detector.function=builtins:len", "detector.version="], "empty"),
    ],
)
def test_invalid_setting_is_refused_before_any_work(tiny_cli, empty_cache, arguments, message):
    defaults = {"bertscore.model": None, "bertscore.layer": None}
    status, output = tiny_cli("attack", *arguments, **defaults)
    lines = [line for line in output.splitlines() if not line.startswith("Data: ")]
    assert (status, len(lines)) == (1, 1), output
    assert message in output
    assert not empty_cache.exists()


def test_group_option_without_target_is_refused(tiny_cli):
    Path("extra/defense").mkdir(parents=True)
    Path("extra/defense/mine.yaml").write_text("name: mine\nstrength: 2\n")
    status, output = tiny_cli("defend", "--config-dir", "extra", "defense=mine")
    assert (status, "defense=mine has no _target_" in output) == (1, True)


def test_numeric_versions_keep_their_spelling(tiny_cli, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("versioned.py").write_text(
        "verdicts = [False]\ndef detect(texts): return verdicts * len(texts)"
    )
    from versioned import verdicts

    arguments = ["detector=custom", "detector.function=versioned:detect", "n=3", "n_score=0"]
    tiny_cli("attack", *arguments, "detector.version=1.1", "hydra.run.dir=old")
    verdicts[0] = True
    tiny_cli("attack", "-m", *arguments, "detector.version=1.1,1.10", "hydra.sweep.dir=new")
    runs = [Run.load(Path(name)) for name in ("old", "new/0", "new/1")]
    assert [run.config["detector"]["version"] for run in runs] == ["1.1", "1.1", "1.10"]
    assert [run.examples[0].before.flagged for run in runs] == [False, False, True]
