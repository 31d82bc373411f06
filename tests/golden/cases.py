"""The command line of each golden case, and the workspace in which it runs."""

import shutil
from pathlib import Path

from tests.stored.weights import restore_weights
from tests.support.moderation import write_posts
from tests.support.tiny import save_guard_model
from tests.support.tiny_decoder import save_decoder

INPUT_DIRECTORY = Path(__file__).parents[1] / "stored/release-0126a8a"

COMMON = "device=cpu precision=fp32 fit_precision=fp32 tracking.enabled=false"
DATA = "n=10 n_score=10 n_fit=60 check_classifier=false"
TEXT = f"{DATA} classifier.checkpoint=models/classifier screening=false"
SEARCH = f"{TEXT} attack.mask_model=models/mask attack.budget=30"
NO_MEANING_GUARD = "guard=null bertscore=null"
MEANING_GUARD = (
    "guard.model=guard/model guard.coefficients=guard/coefficients.json guard.threshold=0.88 "
    "bertscore.model=models/mask bertscore.layer=2"
)
ATTACK, DEFEND = (f"{command} {SEARCH} {NO_MEANING_GUARD}" for command in ("attack", "defend"))

# Each name lists the components that the case covers.
COMMANDS = {
    "redherring-wdr": f"attack {SEARCH} {MEANING_GUARD}",
    "redherring_guarded-wdr_paper": f"attack {SEARCH} {MEANING_GUARD} attack.guard=true "
    "detector.variant=paper",
    "screening-wdr": ATTACK.replace("screening=false", "screening=true"),
    "redherring-uapad": f"{ATTACK} detector=uapad detector.steps=10 detector.weight=0.2",
    "uapad_weight_search": f"train {TEXT} n_accuracy=10 detector=uapad detector.steps=10",
    "redherring-rde": f"{ATTACK} detector=rde detector.n_train=60 detector.components=3 "
    "detector.max_fpr=0.3",
    "detector_only-fgws": f"{ATTACK} attack=detector_only detector=fgws "
    "detector.vectors=models/mask",
    "guided-rsv": f"attack {TEXT} {MEANING_GUARD} attack=guided attack.budget=30 attack.n_fit=4 "
    "detector=rsv n=16",
    "redherring-huggingface": f"{ATTACK} n_score=0 detector=huggingface "
    "detector.checkpoint=models/second detector.label=0",
    "redherring-llm": f"{ATTACK} n_score=0 detector=llm detector.checkpoint=decoder "
    "detector.prompt='good?{text}.' detector.positive_answers=[bad] "
    "detector.negative_answers=[good]",
    "random-wdr": f"{ATTACK} attack=random n=20",
    "redherring-fgws_paper": f"{ATTACK} detector=fgws detector.variant=paper "
    "detector.vectors=glove.txt",
    "pwws-fgws_glove": f"attack {TEXT} {NO_MEANING_GUARD} attack=pwws detector=fgws "
    "detector.vectors=glove.txt",
    "samanta_mehta-rsv": f"attack {TEXT} {NO_MEANING_GUARD} attack=samanta_mehta "
    "attack.n_retrain=10 classifier.training.max_steps=3 detector=rsv",
    "confidence_check-wdr": f"{DEFEND} defense=confidence_check defense.keep=0.15",
    "adv_wdr": f"{DEFEND} defense=adv_wdr defense.n_train=20",
    "second_opinion-wdr": f"{DEFEND} defense=second_opinion defense.checkpoint=models/second",
    "redherring-mlmd": f"{ATTACK} detector=mlmd detector.mask_model=models/mask",
    "redherring-addmu": f"{ATTACK} detector=addmu detector.copies=8 detector.dropout_copies=2 "
    "detector.dropout_passes=4 detector.max_fpr=0.4",
    "redherring-repair": f"{ATTACK} detector=repair detector.max_fpr=0.3",
    "adaptive_pwws-wdr": f"attack {TEXT} {NO_MEANING_GUARD} attack=adaptive_pwws attack.budget=3",
    "threshold-wdr": f"{DEFEND} defense=threshold defense.min_catch=0.3",
    "finetune-huggingface": f"{DEFEND} detector=huggingface detector.checkpoint=models/second "
    "detector.label=0 defense=finetune defense.n_train=10 defense.learning_rate=1e-3",
    "guided-no_classifier": f"attack classifier=none {MEANING_GUARD} n=12 attack.budget=30 "
    "dataset=file dataset.path=posts.csv dataset.positive_labels=[toxic] detector=huggingface "
    "detector.checkpoint=models/second detector.label=0",
    "finetuning": f"train {DATA} n_accuracy=40 classifier.base=models/classifier "
    "classifier.training.learning_rate=3e-3 classifier.training.max_steps=12",
    "speech": "defend experiment=speech classifier.checkpoint=models/speech dataset.path=tone.wav "
    "attack.targets=[hi] attack.steps=150 attack.second_steps=20",
    "face": "attack experiment=face dataset.path=people dataset.size=[32,32] dataset.held_out=1 "
    "classifier.base=models/face classifier.learning_rate=3e-3 classifier.epochs=8 n=3 "
    "attack.steps=20 attack.area=0.15",
}


def enter_workspace(directory, monkeypatch):
    """Make `directory` the working directory, with the frozen models and an empty cache."""
    excluded = shutil.ignore_patterns("runs", "cache", "mlartifacts")
    shutil.copytree(INPUT_DIRECTORY, directory, ignore=excluded)
    restore_weights(directory)
    save_guard_model(directory / "guard")
    save_decoder(directory / "decoder")
    monkeypatch.chdir(directory)
    write_posts()
    monkeypatch.setenv("REDHERRING_CACHE", str(directory / "cache"))


def run_command(cli, command):
    """Run `command` in fp32 through the `cli` fixture, and return the run directory."""
    status, output = cli(*command.split(), *COMMON.split(), "hydra.run.dir=run")
    assert status == 0, output
    return Path("run")
