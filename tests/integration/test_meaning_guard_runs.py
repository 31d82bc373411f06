"""A user's own judge in place of the meaning guard, and what guided learns from fit texts."""

import sys
from dataclasses import replace
from pathlib import Path

from redherring import audit
from redherring.attacks.guided import Guided
from redherring.attacks.redherring import RedHerring
from redherring.detectors.custom import CustomDetector
from redherring.storage.run_result import Run
from redherring.tasks.text import commands
from redherring.tasks.text.setup import prepare_run

TEXTS = ["the food was good", "the staff were kind"]


def test_audit_takes_a_callable_as_the_meaning_guard(mask_model):
    result = audit(
        TEXTS,
        lambda texts: [[0.2, 0.8]] * len(texts),
        lambda texts: [text not in TEXTS for text in texts],
        attack=RedHerring(mask_model=mask_model),
        guard=lambda pairs: ["food" in original for original, _ in pairs],
        n_score=0,
    )
    assert result.to_frame()["meaning_kept"].tolist() == [True, False]


def test_verify_does_not_import_the_stored_judge(tiny_cli, cli):
    Path("strict_judge.py").write_text("def judge(pairs): return [False] * len(pairs)")
    assert tiny_cli("attack", "guard.function=strict_judge:judge", "hydra.run.dir=run")[0] == 0
    metrics = Run.load(Path("run")).metrics
    assert metrics["success_rate"] > metrics["success_rate_guarded"] == 0
    del sys.modules["strict_judge"]
    status, output = cli("verify", "run")
    assert (status, "meaning_kept" in output) == (0, True)
    assert "strict_judge" not in sys.modules


def test_guided_result_does_not_depend_on_the_other_evaluation_texts(experiment, lenient_guard):
    detector = CustomDetector(function=lambda texts: ["honestly" in text for text in texts])
    settings = experiment(attack=Guided(n_fit=3), detector=detector, guard=lenient_guard, n_score=0)
    assert len(prepare_run(settings).runner.fit) == 3
    few = commands.run_attack(replace(settings, n=4)).examples
    # Another callable has another cache key, so these texts are searched again.
    many = commands.run_attack(replace(settings, n=10, detector=replace(detector))).examples
    results = {record.id: (record.edited, record.detector_queries) for record in many}
    assert [(r.edited, r.detector_queries) for r in few] == [results[r.id] for r in few]
    assert any(record.detector_queries for record in few)
