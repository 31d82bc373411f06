"""Audits with `classifier=none`, and with `dataset.positive_labels`."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score
from transformers import pipeline

import redherring
from redherring.attacks.guided import Guided
from redherring.attacks.pwws import PWWS
from redherring.core.recipes import Defense
from redherring.core.scores import threshold_for
from redherring.core.types import Verdict
from redherring.data.custom import FileData
from redherring.deployment.classifier_sources import NoClassifier
from redherring.detectors.huggingface import HuggingFaceDetector
from redherring.report.summary import summarize_run
from redherring.storage.run_result import Run
from redherring.tasks.text import commands
from tests.support import awkward, tiny
from tests.support.moderation import ROWS, create_settings, write_posts


@dataclass(frozen=True, kw_only=True)
class RaiseThreshold(Defense):
    """Keeps half of the fit part's catches, and stores what it was fitted on."""

    name: str = "raise_threshold"
    needs_classifier = False

    def fit(self, bare, evidence, attack):
        scores = [verdict.score for verdict in bare.detect(evidence.real_attacks()[1])]
        texts = [*evidence.positives, *evidence.train_positives]
        return {"threshold": threshold_for(scores, 0.5), "texts": texts}

    def load(self, state, bare):
        return lambda texts: [Verdict(s > state["threshold"], s) for _, s in bare.detect(texts)]


@pytest.fixture(autouse=True)
def forbid_pwws(monkeypatch):
    monkeypatch.setattr(PWWS, "search", lambda *_: pytest.fail("PWWS was run."))


@pytest.fixture
def run_audit(cli, checkpoint, guard_settings):
    detector = ("detector=huggingface", f"detector.checkpoint={checkpoint()}", "detector.label=0")
    return lambda *arguments, command="attack": cli(
        command, *create_settings(guard_settings), *detector, *arguments
    )


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_one_command_audits_a_hugging_face_detector(run_audit, cli, checkpoint):
    status, output = run_audit("hydra.run.dir=run", "n_score=1000")
    assert status == 0, output
    run, rows = Run.load(Path("run")), read_rows("run/examples.jsonl")
    positives = read_rows("run/real_attacks.jsonl")
    assert run.config["attack"]["name"] == "guided"
    assert run.metrics["successes"] > 0
    assert {ROWS[row["source_id"]] for row in rows} == {(row["text"], "fine") for row in rows}
    toxic_texts = {text for text, label in ROWS.values() if label == "toxic"}
    assert {ROWS[row["source_id"]][0] for row in positives} == toxic_texts
    assert all(row["perturbed"] == row["text"] for row in positives)

    model = pipeline("text-classification", checkpoint())
    outputs = model([row["perturbed"] for row in rows + positives], top_k=None, truncation=True)
    scores = [next(e["score"] for e in output if e["label"] == "negative") for output in outputs]
    assert [row["score_after"] for row in rows + positives] == pytest.approx(scores, abs=1e-5)
    caught = [score > 0.5 for score in scores[len(rows) :]]
    assert [row["outcome"] for row in positives] == ["caught" if c else "missed" for c in caught]
    assert run.metrics["tpr"] == pytest.approx(sum(caught) / len(caught))
    truth = [0] * len(rows) + [1] * len(positives)
    clean_scores = [row["score_before"] for row in rows + positives]
    assert run.metrics["auroc"] == pytest.approx(roc_auc_score(truth, clean_scores))

    assert {v for name, v in run.metrics.items() if name.startswith("classifier_")} == {None}
    assert {(r["pred_after"], r["confidence_after"], r["classifier_queries"]) for r in rows} == {
        (None, None, 0)
    }
    assert cli("verify", "run")[0] == cli("report", "run")[0] == 0
    shown = output + Path("report.html").read_text("utf-8")
    assert "harmless, unflagged texts" in output
    assert "Catch of harmful texts" in shown
    assert not re.search(r"(?i)classifier(?:'s|&#39;s| says)|real attacks caught", shown)
    [verdict] = redherring.load_detector("run")([rows[0]["perturbed"]])
    assert verdict.score == pytest.approx(scores[0], abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "expected_status", "message"),
    [
        (["gate.max=0"], 3, "success_rate_guarded is"),
        (["gate.metric=tpr", "gate.min=0.01"], 0, "Gate passed: tpr is"),
        (["gate.metric=classifier_acc_after", "gate.min=0.5"], 1, "with classifier=none"),
        (["gate.metric=tpr", "gate.min=0.5", "dataset.positive_labels=[]"], 1, "positive_labels"),
        (["dataset.positive_labels=null"], 1, "out of ['fine', 'toxic']"),
        (["attack=pwws"], 1, "attacks the classifier"),
        (["defense=confidence_check"], 1, "queries the classifier"),
        (["attack.source_label=fine"], 1, "selects a class of the classifier"),
    ],
)
def test_gate_and_refused_settings(arguments, expected_status, message, run_audit):
    status, output = run_audit(*arguments)
    assert (status, message in output) == (expected_status, True), output


def test_detector_that_needs_a_classifier_is_refused(cli, lenient_guard):
    status, output = cli("attack", "classifier=none")
    assert (status, "needs a detector that queries no classifier" in output) == (1, True)
    with pytest.raises(redherring.ConfigError, match="queries no classifier"):
        redherring.audit(["a"], None, lambda texts, classifier: [0], guard=lenient_guard)


def test_train_measures_only_the_catch_rate(run_audit):
    status, output = run_audit("hydra.run.dir=run", command="train")
    assert status == 0, output
    metrics = Run.load(Path("run")).metrics
    assert metrics["classifier_acc"] is metrics["auroc"] is None
    assert metrics["real_attacks"] == 8
    assert "of 8 harmful texts" in output


def test_edits_stay_inside_the_window_of_the_detector(checkpoint, lenient_guard):
    detector = HuggingFaceDetector(checkpoint=checkpoint(), label=0, max_length=12, threshold=1)
    result = redherring.audit([awkward.OVERLONG], None, detector, guard=lenient_guard)
    [record] = result.run.examples
    assert record.truncated
    window = detector.get_window(record.edited.text, "cpu")
    assert 0 < max(span.end for span in record.edited.iterate_spans()) <= window.stop < 80


def test_audit_takes_labels_ids_and_a_callable_that_returns_labels(cli, lenient_guard):
    def detect(texts):
        return ["block" if "honestly" in text or "dull" in text else "allow" for text in texts]

    result = redherring.audit(
        ["the film is good", "the film is dull", "the plot is thin"],
        None,
        detect,
        labels=[0, 1, 1],
        positive_labels=[1],
        detector_label="block",
        ids=["a", "b", "c"],
        attack=Guided(phrases=["honestly"]),
        guard=lenient_guard,
    )
    assert result.to_frame()[["source_id", "outcome"]].to_numpy().tolist() == [["a", "success"]]
    assert result.metrics["tpr"] == 0.5
    result.save("run")
    assert redherring.load_detector("run", detector=detect)(["so dull"]) == [(True, 1.0)]


def test_defense_is_fitted_on_positives_that_are_not_evaluated(
    experiment, checkpoint, lenient_guard, cli
):
    run = commands.run_defend(
        experiment(
            dataset=FileData(path=write_posts(), positive_labels=["toxic"]),
            classifier=NoClassifier(),
            detector=HuggingFaceDetector(checkpoint=checkpoint(), label=0, threshold=0.2),
            attack=Guided(budget=6, n_fit=2),
            defense=RaiseThreshold(),
            guard=lenient_guard,
        )
    )
    fitted_texts = set(run.detector["defense"]["state"]["texts"])
    evaluated_texts = {r.edited.original for table in run.tables.values() for r in table}
    assert fitted_texts.isdisjoint(evaluated_texts)
    assert fitted_texts < {text for text, label in ROWS.values() if label == "toxic"}
    assert run.metrics["tpr"] < run.metrics["undefended_tpr"]
    assert run.metrics["tpr_confident"] is run.metrics["triage_error_best_c"] is None
    assert "confidence_check" not in run.curves
    run.config = {"dataset": {"positive_labels": ["toxic"]}, "attack": {"guard": True}}
    summary = " ".join(summarize_run(run))
    assert ("The catch of harmful texts" in summary, "classifier" in summary) == (True, False)


def test_fitted_detector_learns_from_positives_beside_a_classifier(tiny_cli, cli):
    with Path("mixed.csv").open("w", newline="") as file:
        rows = [(e.text, tiny.SENTIMENTS[e.label]) for e in tiny.DEMO.fit[:80]]
        rows += [(f"zq xj {index}", "attack") for index in range(60)]
        csv.writer(file).writerows([("text", "label"), *rows])
    data = ("dataset=file", "dataset.path=mixed.csv", "dataset.positive_labels=[attack]")
    sizes = ("dataset.shares=[0,8,2]", "n=4", "n_score=100")
    status, output = tiny_cli("attack", *data, *sizes, "hydra.run.dir=run")
    assert status == 0, output
    run = Run.load(Path("run"))
    assert [r.edited.text[:5] for r in run.tables["real_attacks"]] == ["zq xj"] * 12
    assert run.metrics["classifier_acc_before"] is not None
    assert cli("verify", "run")[0] == 0
