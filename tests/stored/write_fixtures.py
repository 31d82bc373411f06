"""Writes the stored fixtures of the release that is on PYTHONPATH, and of no other code.

    git worktree add ../release <commit>
    PYTHONPATH=../release python tests/stored/write_fixtures.py tests/stored/release-<commit>

The release's output is changed in three ways:

- Paths become relative to the output directory, and the checksum of each detector.json is
  recomputed with the release's own function.
- Each weights file is replaced by a manifest from which weights.py regenerates it. Fine-tuning
  runs at a learning rate below fp32 resolution, so the release saves the base model's values.
- The MLflow database is stored as an SQL dump, with WORKSPACE_PLACEHOLDER in its absolute paths.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import callables
import numpy as np
import soundfile
import transformers as hf
from PIL import Image
from redherring.core.files import read_json, write_json
from redherring.core.fingerprint import fingerprint_files
from safetensors.numpy import load_file
from weights import MANIFEST_FILE, WEIGHTS_FILE, generate_weights

import redherring
from redherring.attacks.redherring import RedHerring
from redherring.cli.main import main as run_cli
from tests import tiny

WORKSPACE_PLACEHOLDER = "/WORKSPACE"
PEOPLE = ("ann", "bo", "cy")
SEEDS = {"classifier": 12, "second": 9, "entailment": 10}  # each predicts both of its classes

TEXT = "n=4 n_fit=60 check_classifier=false"
CHECKPOINT = f"{TEXT} classifier.checkpoint=models/classifier"
SEARCH = "attack.mask_model=models/mask attack.budget=30"
UNGUARDED = f"{SEARCH} guard=null bertscore=null"
GUARDED = (
    f"{SEARCH} guard.mask_model=models/mask guard.entailment_model=models/entailment guard.top=900 "
    "guard.min_adverb_share=0.0 bertscore.model=models/mask bertscore.layer=2"
)
ATTACK, DEFEND = (f"{command} {CHECKPOINT} {UNGUARDED}" for command in ("attack", "defend"))
FINETUNING = (
    f"{TEXT} classifier.base=models/classifier classifier.training.learning_rate=1e-30 "
    "classifier.training.max_steps=3"
)
CALLABLE = f"attack {TEXT} {UNGUARDED} classifier=custom classifier.classes=[negative,positive]"
FACE = (
    "experiment=face dataset.path=people dataset.size=[32,32] dataset.held_out=1 "
    "classifier.base=models/face classifier.learning_rate=1e-30 classifier.epochs=2"
)
COMMANDS = {
    "wdr": f"attack {CHECKPOINT} {GUARDED} n=12 tracking.enabled=true",
    "wdr-paper": f"{ATTACK} detector.variant=paper",
    "fgws": f"{ATTACK} detector=fgws detector.vectors=models/mask",
    "fgws-glove": f"{ATTACK} detector=fgws detector.vectors=glove.txt detector.variant=paper",
    "uapad": f"{ATTACK} detector=uapad detector.steps=10",
    "rsv": f"{ATTACK} detector=rsv",
    "rde": f"{ATTACK} detector=rde detector.n_train=40 detector.components=3",
    "guided": f"attack attack=guided {CHECKPOINT} {GUARDED} detector=rsv n=8",
    "detector-only": f"{ATTACK} attack=detector_only detector=rsv",
    "pwws": f"attack attack=pwws {CHECKPOINT} detector=rsv guard=null bertscore=null",
    "callable-logits": f"{CALLABLE} classifier.function=callables:compute_vowel_logits "
    "detector=rsv",
    "callable-probabilities": f"{CALLABLE} detector=custom detector.threshold=0.75 "
    "classifier.function=callables:compute_vowel_probabilities "
    "detector.function=callables:score_text_length",
    "confidence-check": f"{DEFEND} defense=confidence_check detector=rsv",
    "adv-wdr": f"{DEFEND} defense=adv_wdr defense.n_train=10",
    "second-opinion": f"{DEFEND} defense=second_opinion defense.checkpoint=models/second "
    "detector=rsv",
    "finetuned-attack": f"attack {FINETUNING} {UNGUARDED} detector=rsv",
    "finetuned-train": f"train {FINETUNING} n_accuracy=20 detector=rsv defense=second_opinion "
    "defense.bases=[models/second] defense.learning_rate=1e-30 defense.max_steps=3",
    "speech": "defend experiment=speech classifier.checkpoint=models/speech dataset.path=tone.wav "
    "attack.targets=[hi] attack.steps=150 attack.second_steps=20",
    "face": f"attack {FACE} n=3 attack.steps=10",
}


def save_model(name, model, *preprocessors):
    """Save models/`name` with generated weights, and return its manifest."""
    directory = Path("models", name)
    for component in (model, *preprocessors):
        component.save_pretrained(directory)
    for path in directory.glob("*.json"):
        write_json(path, read_json(path))  # without indentation
    shapes = {key: value.shape for key, value in load_file(directory / WEIGHTS_FILE).items()}
    manifest = {"seed": SEEDS.get(name, 0), "shapes": shapes}
    (directory / WEIGHTS_FILE).write_bytes(generate_weights(**manifest))
    return manifest


def save_text_models():
    for name, family, auto_class, classes in (
        ("classifier", "distilbert", hf.AutoModelForSequenceClassification, tiny.SENTIMENTS),
        ("second", "roberta", hf.AutoModelForSequenceClassification, tiny.SENTIMENTS),
        ("entailment", "bert", hf.AutoModelForSequenceClassification, ("neutral", "entailment")),
        ("mask", "bert", hf.AutoModelForMaskedLM, tiny.SENTIMENTS),
    ):
        tokenizer = tiny.tokenizer(types=name == "entailment")
        config = tiny.config(family, len(tokenizer), classes)
        yield save_model(name, auto_class.from_config(config), tokenizer)


def save_speech_model():
    vocabulary_file = Path("vocab.json")
    write_json(vocabulary_file, {t: i for i, t in enumerate(["<pad>", "<unk>", "|", *"HINO"])})
    tokenizer = hf.Wav2Vec2CTCTokenizer(vocabulary_file, bos_token=None, eos_token=None)
    config = hf.Wav2Vec2Config(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[32, 32],
        conv_kernel=[40, 20],
        conv_stride=[20, 16],
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
    )
    return save_model("speech", hf.Wav2Vec2ForCTC(config), tokenizer, hf.Wav2Vec2FeatureExtractor())


def save_face_model():
    """ConvNeXt has no running statistics, which fine-tuning would change at any learning rate."""
    config = hf.ConvNextConfig(
        num_stages=1, hidden_sizes=[16], depths=[1], id2label=dict(enumerate(PEOPLE))
    )
    manifest = save_model("face", hf.ConvNextForImageClassification(config))
    normalization = {"image_mean": [0.5] * 3, "image_std": [0.2] * 3}
    write_json(Path("models/face/preprocessor_config.json"), normalization)
    return manifest


def write_inputs():
    rng = np.random.default_rng(0)
    soundfile.write("tone.wav", 0.1 * np.sin(np.arange(2400) * 2 * np.pi * 440 / 16_000), 16_000)
    for channel, name in enumerate(PEOPLE):
        Path("people", name).mkdir(parents=True)
        for index in range(3):
            blocks = rng.uniform(100, 140, (4, 4, 3)) + 40 * np.eye(3)[channel]
            pixels = blocks.repeat(8, axis=0).repeat(8, axis=1).astype(np.uint8)
            Image.fromarray(pixels).save(f"people/{name}/{index}.png")
    words = sorted(filter(str.isalpha, tiny.tokenizer().get_vocab()))
    words += sorted({w for e in tiny.DEMO.eval for w in e.text.split() if w.isalpha()} - {*words})
    lines = (" ".join([word, *(f"{x:.2f}" for x in rng.normal(size=3))]) for word in words)
    Path("glove.txt").write_text("\n".join(lines) + "\n")


def write_runs():
    for name, command in COMMANDS.items():
        subcommand, *overrides = command.split()
        with suppress(SystemExit):
            run_cli(
                [subcommand, "tracking.enabled=false", *overrides, f"hydra.run.dir=runs/{name}"]
            )
        assert Path("runs", name, "result.json").exists(), f"{command} failed"
    redherring.audit(
        [example.text for example in tiny.DEMO.eval[:4]],
        callables.compute_vowel_logits,
        callables.score_text_length,
        attack=RedHerring(mask_model="models/mask", budget=30),
        guard=None,
    ).save("runs/python-audit")
    run_cli(["study", "export", "runs/wdr", "--out", "study", "--size", "2"])


def dump_mlflow_database(workspace):
    with closing(sqlite3.connect("mlflow.db")) as connection:
        dump = "\n".join(connection.iterdump())
    Path("mlflow.sql").write_text(dump.replace(str(workspace), WORKSPACE_PLACEHOLDER) + "\n")


def make_paths_relative(workspace):
    for path in Path().rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(f"{workspace}/".encode(), b""))
    for path in Path("runs").glob("*/detector.json"):
        result = read_json(path.with_name("result.json"))
        result["files"][path.name] = fingerprint_files([path])
        write_json(path.with_name("result.json"), result, indent=2)
    for path in Path("mlartifacts").rglob("result.json"):
        shutil.copyfile("runs/wdr/result.json", path)


def replace_weights_with_manifests(manifests):
    by_content = {generate_weights(**manifest): manifest for manifest in manifests}
    for path in list(Path().rglob(WEIGHTS_FILE)):
        assert path.read_bytes() in by_content, f"{path} cannot be regenerated"
        path.with_name(MANIFEST_FILE).write_text(json.dumps(by_content[path.read_bytes()]) + "\n")
        path.unlink()


def remove_temporary_files():
    cache_entries = [path for path in Path("cache").glob("*/*") if path.name != "classifiers"]
    hydra_directories = [p for p in Path("runs").glob("*/.hydra") if p.parent.name != "wdr"]
    for directory in (*cache_entries, *hydra_directories):
        shutil.rmtree(directory)
    for path in (
        *Path().glob("mlflow.db*"),
        Path("vocab.json"),
        Path("runs/wdr/.hydra/hydra.yaml"),
    ):
        path.unlink()


def main(output_directory):
    with TemporaryDirectory() as temporary_directory:
        workspace = Path(temporary_directory).resolve()
        os.chdir(workspace)
        os.environ["REDHERRING_CACHE"] = "cache"
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        manifests = [*save_text_models(), save_speech_model(), save_face_model()]
        write_inputs()
        write_runs()
        dump_mlflow_database(workspace)
        remove_temporary_files()
        make_paths_relative(workspace)
        replace_weights_with_manifests(manifests)
        shutil.copytree(workspace, output_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
