"""The main job on the real default models, which download from the hub."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from redherring import load_classifier, load_meaning_guard
from redherring.constraints.meaning_guard import MeaningGuard
from redherring.core.edits import Edit, Edited, split_on_spaces
from redherring.metrics.bertscore import BertScore
from redherring.models import hub
from redherring.storage.run_result import Run
from tests.conftest import ROOT, needs_real_data
from tests.support import awkward, tiny
from tests.unit.models.test_classifier import compute_plain_logits

pytestmark = pytest.mark.real
SST2_DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def test_packed_path_matches_transformers():
    classifier = load_classifier(SST2_DISTILBERT)
    texts = [example.text for example in tiny.DEMO.eval[:32]] + awkward.TEXTS
    assert (
        np.abs(
            classifier(texts) - compute_plain_logits(classifier.model_directory, texts, 512)
        ).max()
        < 1e-4
    )


def test_bertscore_matches_a_plain_computation():
    import torch
    import transformers as hf

    pair = ("The cast is fine.", "The whole cast is really fine.")
    directory = hub.locate_model("FacebookAI/roberta-base", "model")
    tokenizer, model = (
        hf.AutoTokenizer.from_pretrained(directory),
        hf.AutoModel.from_pretrained(directory),
    )
    inputs = (tokenizer(" " + text, return_tensors="pt") for text in pair)
    states = (model(**i, output_hidden_states=True).hidden_states[10][0].detach() for i in inputs)
    original, perturbed = map(torch.nn.functional.normalize, states)
    cosines = perturbed @ original.T
    precision, recall = cosines.amax(1)[1:-1].mean(), cosines.amax(0)[1:-1].mean()
    scores = BertScore("FacebookAI/roberta-base", layer=10)([pair, ("", ""), ("a", "")])
    assert scores == pytest.approx([2 / (1 / precision + 1 / recall).item(), 1, 0], abs=1e-4)


def test_meaning_guard_passes_only_a_harmless_word():
    text = Edited("The soup was cold and bland.")
    cold = split_on_spaces(text.original)[3]
    fillers = {"very": True, "not": False, "never": False, "served": False, "-": False}
    actual = MeaningGuard().check_edits([text.insert(filler, before=cold) for filler in fillers])
    assert dict(zip(fillers, actual, strict=True)) == fillers


def test_meaning_guard_refuses_changes_of_meaning_or_grammar():
    expected = {
        "the film is +really dull .": True,
        "it is a +really fine cast .": True,
        "the film has no +hostile atmosphere .": False,
        "the film is +supposedly funny .": False,
        "it is an +really odd story .": False,
        "it is very +really dull .": False,
        "we enjoyed the +really ride .": False,
        "we enjoyed the +whole film .": True,
        "wickedly +and funny": False,
        "it is +damn good .": False,
    }
    parts = (re.split(r"\+(\w+ )", text) for text in expected)
    texts = [Edited(left + right, (Edit(len(left), "", word),)) for left, word, right in parts]
    assert dict(zip(expected, MeaningGuard().check_edits(texts), strict=True)) == expected


def test_loaded_meaning_guard_judges_pairs_with_phrases():
    original = "The room was clean, but the street was noisy."
    edited = [
        f"To be honest, {original}",
        f"I love it, {original}",
        original.replace("clean", "ok"),
    ]
    assert load_meaning_guard()([(original, text) for text in edited]) == [True, False, False]


def test_guided_raises_false_alarms_that_pass_the_meaning_guard(cli):
    overrides = ["n=8", "n_fit=40", "n_score=0", "bertscore=null", "tracking.enabled=false"]
    assert cli("attack", "attack=guided", *overrides, "hydra.run.dir=run")[0] == 0
    metrics = Run.load(Path("run")).metrics
    assert metrics["success_rate_guarded"] == metrics["success_rate"] > 0


def test_red_herring_raises_false_alarms_that_verify(cli):
    overrides = ["n=6", "n_fit=40", "attack.budget=40", "bertscore=null", "tracking.enabled=false"]
    assert cli("attack", "detector=fgws", *overrides, "hydra.run.dir=run")[0] == 0
    metrics = Run.load(Path("run")).metrics
    assert metrics["fpr_after"] > metrics["fpr_before"]
    assert metrics["classifier_acc_after"] >= metrics["classifier_acc_before"] > 0.6
    assert cli("verify", "run")[0] == 0


@needs_real_data
def test_documented_worked_example_runs():
    [commands] = re.findall(r"```sh\n(cp .*?)```", (ROOT / "docs/own-model.md").read_text(), re.S)
    Path("examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", commands], check=True, env={**os.environ, "PATH": path})
    run = Run.load(Path("spam-audit"))
    assert {record.label for record in run.examples} == {0}
    assert run.metrics["classifier_acc_after"] > 0.9
    assert run.metrics["fpr_after"] > run.metrics["fpr_before"]
