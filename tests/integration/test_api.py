import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import redherring
from redherring import RedHerringError, load_detector
from redherring.attacks.redherring import RedHerring
from redherring.defenses.confidence_check import ConfidenceCheck
from redherring.detectors.fgws import FGWS
from redherring.detectors.rde import RDE
from redherring.detectors.rsv import RSV
from redherring.detectors.uapad import UAPAD
from redherring.detectors.wdr import WDR
from redherring.storage.files import read_json, write_json
from redherring.storage.run_result import Run
from redherring.tasks.text import commands
from redherring.tasks.verification import verify_run
from tests.conftest import ROOT
from tests.support import tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:10]]
LABELS = [tiny.SENTIMENTS[example.label] for example in tiny.DEMO.eval[:10]]
PIPELINE = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
    [e.text for e in tiny.DEMO.train], [tiny.SENTIMENTS[e.label] for e in tiny.DEMO.train]
)


def is_long(texts):
    return [len(text.split()) > 14 for text in texts]


@pytest.fixture
def audit(mask_model):
    def run_audit(classifier=PIPELINE, detector=is_long, texts=TEXTS, **options):
        attack = RedHerring(mask_model=mask_model)
        return redherring.audit(texts, classifier, detector, attack=attack, guard=None, **options)

    return run_audit


def test_pipeline_and_flag_only_detector_are_audited(audit):
    result = audit(labels=LABELS)
    frame = result.to_frame()
    assert frame["text"].tolist() == TEXTS
    assert frame["flagged_after"].tolist() == is_long(frame["perturbed"])
    assert (
        frame["pred_after"].tolist()
        == PIPELINE.predict_proba(frame["perturbed"]).argmax(1).tolist()
    )
    assert result.metrics["success_rate"] > 0.5
    assert "<mark>" in result._repr_html_()
    assert "false alarms" in repr(result)


@pytest.mark.parametrize(
    ("detector", "threshold"),
    [
        (lambda texts: np.array(is_long(texts)), None),
        (lambda texts: [int(flag) for flag in is_long(texts)], None),
        (lambda texts: [0.9 if flag else 0.1 for flag in is_long(texts)], None),
        (lambda texts: [len(text.split()) for text in texts], 14),
        (lambda texts: [(flag, 7.0) for flag in is_long(texts)], None),
    ],
)
def test_detector_may_return_flags_scores_or_both(audit, detector, threshold):
    frame = audit(detector=detector, threshold=threshold).to_frame()
    assert frame["perturbed"].tolist() == audit().to_frame()["perturbed"].tolist()


def test_detector_may_take_the_classifier(audit):
    def is_uncertain(texts, classifier):
        return classifier(texts).max(axis=1) < 0.55

    frame = audit(detector=is_uncertain).to_frame()
    assert frame["flagged_after"].tolist() == (frame["confidence_after"] < 0.55).tolist()
    assert frame["flagged_after"].any()


def test_detector_may_have_unresolvable_annotations(audit):
    def detect(texts: OnlyForTypeCheckers):  # noqa: F821
        return is_long(texts)

    frame = audit(detector=detect).to_frame()
    assert frame["flagged_after"].tolist() == is_long(frame["perturbed"])


def test_callables_get_pairs_as_tuples(audit):
    def is_second_long(pairs):
        assert all(first == "premise" for first, _ in pairs)
        return is_long([second for _, second in pairs])

    def classify_second(pairs):
        return PIPELINE.predict_proba([second for _, second in pairs])

    paired = audit(classify_second, is_second_long, [("premise", text) for text in TEXTS])
    assert paired.to_frame()["perturbed"].tolist() == audit().to_frame()["perturbed"].tolist()


@pytest.mark.parametrize(
    ("role", "function", "message"),
    [
        ("classifier", lambda texts: [0.5] * len(texts), r"classifier\.outputs"),
        ("classifier", lambda texts: [[0.5, 0.5]], r"shape \(1, 2\)"),
        (
            "classifier",
            lambda texts: ["spam"] * len(texts),
            r"label 'spam'. Set classifier\.classes",
        ),
        ("classifier", lambda texts: [[np.nan, 1]] * len(texts), "NaN"),
        ("detector", lambda texts: [True], "returned 1 values"),
        ("detector", lambda texts: None, "returned None"),
        ("detector", lambda texts: [np.nan] * len(texts), "NaN"),
        ("detector", lambda texts: np.eye(2)[[0] * len(texts)], "a flag, a score"),
        ("detector", lambda texts: [3.5] * len(texts), "detector.threshold"),
    ],
)
def test_invalid_callable_output_is_explained(audit, role, function, message):
    with pytest.raises(RedHerringError, match=message):
        audit(**{role: function})


def test_unversioned_callable_is_not_cached(audit, checkpoint):
    limits = [14]

    def exceeds_limit(texts):
        return [len(text.split()) > limits[0] for text in texts]

    assert audit(checkpoint(), exceeds_limit).metrics["fpr_after"] > 0
    limits[0] = 1000
    assert audit(checkpoint(), exceeds_limit).metrics["fpr_after"] == 0


def test_user_code_is_never_imported_from_a_result_directory(audit):
    audit().save("run")
    with pytest.raises(RedHerringError, match="never imported"):
        verify_run(Path("run"))
    assert verify_run(Path("run"), PIPELINE, is_long).mismatches == []
    stored = Path("run/detector.json")
    stored.write_text(stored.read_text().replace("redherring.detectors.custom", "os"))
    with pytest.raises(RedHerringError, match="never imported"):
        load_detector("run")


@pytest.mark.parametrize(
    "detector",
    [WDR(), FGWS(), UAPAD(steps=10), RSV(votes=3), RDE(components=4, n_train=150)],
    ids=lambda detector: detector.name,
)
def test_loaded_detector_reproduces_the_stored_verdicts(experiment, mask_model, detector):
    detector = FGWS(vectors=mask_model) if detector.name == "fgws" else detector
    defense = ConfidenceCheck(confidence=0.9)
    run = commands.run_attack(experiment(detector=detector, defense=defense))
    run.save(Path("run"))
    verdicts = load_detector("run")([record.edited.text for record in run.examples])
    assert [v.flagged for v in verdicts] == [record.after.flagged for record in run.examples]


def test_audit_of_local_models_needs_no_network_hydra_or_mlflow(checkpoint, mask_model):
    program = f"""
import sys
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and print(event))
import redherring
from redherring.attacks.redherring import RedHerring
from redherring.detectors.wdr import WDR
attack = RedHerring(mask_model={mask_model!r})
settings = dict(attack=attack, guard=None, fit_on="demo", n_fit=60)
redherring.audit(["a film"], {checkpoint()!r}, WDR(), **settings)
print(sorted({{"hydra", "mlflow"}} & set(sys.modules)))
"""
    process = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True
    )
    assert process.stdout == "[]\n", process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": WDR(), "threshold": 0.9}, "threshold=0.9 applies only to a callable"),
        ({"threshold": "high"}, "detector.threshold cannot be 'high'"),
        ({"check_classifier": "maybe"}, "check_classifier cannot be 'maybe'"),
        ({"defense": ConfidenceCheck}, "defense cannot be"),
        ({"classifier": "owner/model", "outputs": "logits"}, "outputs applies only to a callable"),
        ({"n_fitt": 5}, "Did you mean n_fit"),
    ],
)
def test_audit_refuses_invalid_settings(audit, empty_cache, options, message):
    with pytest.raises(RedHerringError, match=message):
        audit(**options)
    assert not empty_cache.exists()


def test_audit_saves_every_setting_but_no_text_or_credential(audit):
    def score_length(texts, token):
        return [len(text.split()) for text in texts]

    detector = partial(score_length, token="secret-token")
    options = {"classes": PIPELINE.classes_, "check_classifier": "no", "n": np.int64(4)}
    audit(detector=detector, threshold=14, **options).save("run")
    config = Run.load(Path("run")).config
    assert (config["detector"]["threshold"], config["n"]) == (14, 4)
    assert config["check_classifier"] is False
    assert config["classifier"]["function"] == "sklearn.pipeline:Pipeline"
    assert config["dataset"]["labels"] == list(tiny.SENTIMENTS)
    assert not [value for value in ("secret-token", *TEXTS) if value in str(config)]


def test_audit_saves_the_settings_of_recipes(audit):
    recipes = {"detector": RSV(votes=2), "defense": ConfidenceCheck(confidence=0.9)}
    config = audit(texts=TEXTS[:2], fit_on="demo", n_score=0, **recipes).run.config
    assert (config["detector"]["votes"], config["defense"]["confidence"]) == (2, 0.9)
    assert config["dataset"]["fit_on"] == "demo"


def test_audit_passes_options_to_callables(audit):
    batch_sizes = []

    def score_positive(texts):
        batch_sizes.append(len(texts))
        return PIPELINE.decision_function(texts)

    def detect(texts):
        batch_sizes.append(len(texts))
        return is_long(texts)

    result = audit(score_positive, detect, outputs="logits", batch_size=3, n_score=0)
    assert (
        result.to_frame()["pred_before"].tolist()
        == PIPELINE.predict_proba(TEXTS).argmax(1).tolist()
    )
    assert max(batch_sizes) == 3


def test_audit_keeps_the_label_of_a_loaded_classifier(audit, checkpoint):
    path = Path(
        shutil.copytree(checkpoint("bert", classes=("spam", "toxic")), "model"), "config.json"
    )
    write_json(path, read_json(path) | {"problem_type": "multi_label_classification"})
    loaded = audit(redherring.load_classifier("model", label="toxic"), n=2, n_score=0)
    named = audit("model", label="toxic", n=2, n_score=0)
    for result in (loaded, named):
        assert result.run.details["classifier"]["classes"] == ["not toxic", "toxic"]


def test_frame_has_a_row_for_each_repeated_text(audit):
    result = audit(texts=[TEXTS[0], TEXTS[1], TEXTS[0], ""], n_score=0)
    frame = result.to_frame()
    assert (frame.index.tolist(), result.metrics["n"]) == ([0, 1, 2, 3], 2)
    assert frame["duplicate_of"].dropna().to_dict() == {2: 0}
    assert frame.loc[2, "perturbed"] == frame.loc[0, "perturbed"]
