import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from redherring.attacks.pwws import PWWS
from redherring.attacks.textattack import TextAttackRecipe
from redherring.core.errors import TransientError
from redherring.data.named import NamedData
from redherring.data.splits import normalize_for_deduplication
from redherring.deployment.classifier_sources import Transformer
from redherring.detectors.uapad import UAPAD
from redherring.tasks.text import commands, estimate
from redherring.tasks.text.fitting import collect_fit_inputs, fit_detector
from redherring.tasks.text.real_attacks import score_real_attacks
from redherring.tasks.text.setup import prepare_run
from tests.conftest import needs_real_data
from tests.support import tiny
from tests.support.data_files import read_log
from tests.support.textattack_import import import_textattack_offline  # noqa: F401

needs_textattack = pytest.mark.skipif(not find_spec("textattack"), reason="needs the extra")


@needs_textattack
def test_textattack_pwws_matches_builtin_pwws_without_a_download(experiment, monkeypatch):
    monkeypatch.setattr("nltk.download", download := Mock())
    expected, actual = (
        [record.edited.text for record in commands.run_attack(experiment(attack=a, n=30)).examples]
        for a in (PWWS(), TextAttackRecipe(recipe="pwws"))
    )
    assert actual == expected
    download.assert_not_called()
    assert import_module("nltk").download is download


@needs_textattack
def test_deepwordbug_is_deterministic_per_text(experiment, tmp_path, monkeypatch):
    runs = []
    for n in (12, 6):
        monkeypatch.setenv("REDHERRING_CACHE", str(tmp_path / str(n)))
        runs.append(
            commands.run_attack(experiment(attack=TextAttackRecipe(recipe="deepwordbug"), n=n))
        )
    assert runs[0].metrics["flip_rate"] > 0.5
    assert [r.edited for r in runs[0].examples[:6]] == [r.edited for r in runs[1].examples]


@needs_textattack
def test_failed_recipe_download_is_a_transient_error(experiment, monkeypatch):
    def fail_download(*_, **__):
        raise ConnectionError("cannot fetch word_embeddings/paragramcf")

    monkeypatch.setattr("textattack.shared.utils.download_from_s3", fail_download)
    with pytest.raises(TransientError, match=r"textfooler cannot run.*paragramcf.*download"):
        commands.run_attack(experiment(attack=TextAttackRecipe(recipe="textfooler")))


def test_pair_log_is_scored_with_its_context(experiment):
    prefixes = [f"Premise: {example.text}<SPLIT>Hypothesis: " for example in tiny.DEMO.train[:4]]
    read_log(*[(f"{prefix}[[good]]", f"{prefix}[[safe]]") for prefix in prefixes])
    setup = prepare_run(experiment(attack_log="log.csv"))
    records = score_real_attacks(setup, None)
    assert [record.edited.text for record in records] == ["safe", "safe"]
    assert {record.context for record in records} < {e.text for e in tiny.DEMO.train[:4]}


def test_estimate_excludes_searches_for_logged_attacks(experiment, monkeypatch, capsys):
    logged = {"original_text": "good", "perturbed_text": "safe", "ground_truth_output": 1}
    pd.DataFrame([logged]).to_csv("log.csv")
    monkeypatch.setattr(estimate, "MIN_ANNOUNCED_WORDS", 20_000)
    for log, is_announced in ((None, True), ("log.csv", False)):
        estimate.announce_cost(
            prepare_run(experiment(detector=UAPAD(), attack_log=log, n=1, n_score=0))
        )
        assert ("Estimate" in capsys.readouterr().err) == is_announced


@needs_real_data
@pytest.mark.parametrize(
    ("name", "file_name", "class_count"), [("sst2", "sst2", 2), ("ag_news", "ag-news", 4)]
)
def test_real_log_contributes_only_attacks_that_flip_the_classifier(
    experiment, checkpoint, name, file_name, class_count
):
    log = Path(
        os.environ["REDHERRING_DATA"], "textattack_logs", f"bert-base-uncased-{file_name}_pwws.csv"
    )
    classifier = Transformer(checkpoint=checkpoint(classes=tuple("abcd"[:class_count])))
    sizes = {"n_fit": 400, "n_score": 100}
    setup = prepare_run(
        experiment(dataset=NamedData(name), classifier=classifier, attack_log=log, **sizes)
    )
    clean, attacked = collect_fit_inputs(setup).evidence.real_attacks()
    assert (setup.classifier(clean).argmax(1) != setup.classifier(attacked).argmax(1)).all()
    scored = score_real_attacks(setup, fit_detector(setup))
    assert 0 < sum(record.is_success for record in scored) < len(scored)
    assert set(map(normalize_for_deduplication, setup.attack_log.fit)).isdisjoint(
        map(normalize_for_deduplication, [*setup.corpus.eval, *setup.attack_log.evaluation])
    )
