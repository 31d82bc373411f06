"""Half-precision searches, and the shortcuts that must not change a search's result."""

from collections import Counter

import numpy as np
import pytest
import torch

from redherring import RedHerringError, load_classifier
from redherring.attacks.redherring import RedHerring
from redherring.core.objectives import EVASION, FALSE_ALARM
from redherring.core.types import MaskQuery, Verdict
from redherring.core.variants import UNCHANGED, Variants
from redherring.detectors.custom import CustomDetector
from redherring.metrics.bertscore import BertScore
from redherring.models import batching, hardware
from redherring.models.masked_lm import load_mask_model
from redherring.tasks.text import commands
from redherring.tasks.text.mixed_precision import ConfirmedClassifier, confirm_verdicts
from tests.support import awkward, tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:40]] + awkward.TEXTS
CUDA = torch.device("cuda")


@pytest.fixture
def with_half_precision(with_bf16, monkeypatch):
    monkeypatch.setattr(hardware, "has_fast_fp16", lambda device: True)


@pytest.mark.parametrize(
    ("precision", "has_bf16", "fits_fp16", "expected"),
    [
        ("auto", True, True, torch.float16),
        ("auto", True, False, torch.bfloat16),
        ("auto", False, False, torch.float32),
        ("bf16", True, True, torch.bfloat16),
        ("fp32", True, True, torch.float32),
    ],
)
def test_gpu_dtype_follows_the_setting(precision, has_bf16, fits_fp16, expected, monkeypatch):
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda device: has_bf16)
    assert hardware.choose_dtype(precision, CUDA, fits_fp16) == expected


def test_cpu_without_bf16_stays_in_fp32(checkpoint, monkeypatch):
    monkeypatch.setattr(hardware, "has_fast_bf16", lambda device: False)
    exact = load_classifier(checkpoint(), device="cpu")
    assert all(exact.convert_precision(name) is exact for name in hardware.PRECISIONS)


@pytest.mark.parametrize("family", [*tiny.ENCODERS, "t5", "electra"])
@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precision_logits_are_close(checkpoint, family, precision, with_half_precision):
    exact = load_classifier(checkpoint(family))
    fast = exact.convert_precision(precision)
    tolerance = 0.02 if fast.dtype == torch.float16 else 0.1
    assert 0 < np.abs(exact(TEXTS) - fast(TEXTS)).mean() < tolerance


def test_fp16_overflow_names_the_setting(checkpoint, with_half_precision):
    classifier = load_classifier(checkpoint(), "fp16")
    classifier.base_backend.model.base_model.embeddings.LayerNorm.weight.data *= 1e6
    with pytest.raises(RedHerringError, match="precision=fp32"):
        classifier(TEXTS)


def test_mask_model_and_bertscore_are_close_in_half_precision(mask_model, with_half_precision):
    model, gaps = (
        load_mask_model(mask_model, "", "auto"),
        [MaskQuery(t, " film", 20) for t in TEXTS[:9]],
    )
    pairs = zip(model(gaps), model(gaps, "auto"), strict=True)
    assert min(len({*exact} & {*fast}) for exact, fast in pairs) >= 18
    edited = [(text, f"a very {text}") for text in TEXTS[:9]]
    exact, fast = (BertScore(mask_model, 2, precision=name)(edited) for name in ("fp32", "auto"))
    assert exact != fast == pytest.approx(exact, abs=2e-3)


def test_close_labels_get_the_fp32_logits(checkpoint, with_bf16):
    exact = load_classifier(checkpoint())
    classifier = ConfirmedClassifier(exact.convert_precision("bf16"), exact)
    groups = [Variants(text, [UNCHANGED, (0, 0, ["so ", "a "])]) for text in TEXTS[:40]]
    texts = [text for variants in groups for text in variants]
    expected = exact(texts)
    is_close = np.ptp(expected, axis=1) < 0.2
    assert 0 < is_close.sum() < len(texts)
    by_group = np.concatenate(classifier.classify_groups(groups))
    for logits in (classifier.classify_texts(texts), by_group):
        assert np.array_equal(logits[is_close], expected[is_close])
        assert not np.array_equal(logits, expected)


@pytest.mark.parametrize(("objective", "expected"), [(FALSE_ALARM, [2, 0]), (EVASION, [1, 2])])
def test_only_the_verdict_that_ends_a_search_is_confirmed(objective, expected):
    estimates, exact = [Verdict(True, 1), Verdict(False, 0)], lambda texts: [Verdict(True, 2)]
    confirmed = confirm_verdicts(["flagged", "passed"], estimates, exact, objective)
    assert [verdict.score for verdict in confirmed] == expected


def test_custom_detector_is_sent_each_counted_query_once(experiment, with_bf16):
    sent = Counter()

    def detect(texts):
        sent.update(texts)
        return [len(text) % 7 == 0 for text in texts]

    settings = {"detector": CustomDetector(function=detect), "precision": "bf16", "n_score": 0}
    records = commands.run_attack(experiment(**settings)).examples
    assert any(record.is_success for record in records)
    readings = {text for record in records for text in (record.input_before, record.input_after)}
    assert sent.total() == len(readings) + sum(record.detector_queries for record in records)


@pytest.mark.parametrize("settings", [{"budget": 7}, {"budget": 60, "keep_label": False}])
def test_prefetching_changes_no_edit_or_query_count(
    experiment, mask_model, settings, monkeypatch, tmp_path
):
    results = []
    for prefetches in (False, True):
        monkeypatch.setenv("REDHERRING_CACHE", str(tmp_path / str(prefetches)))
        monkeypatch.setattr(batching, "is_underfilled", lambda *_, p=prefetches: p)
        attack = RedHerring(mask_model=mask_model, **settings)
        run = commands.run_attack(experiment(attack=attack, precision="fp32", n_score=0))
        results.append(
            [(r.edited, r.classifier_queries, r.detector_queries, r.ran_out) for r in run.examples]
        )
    assert results[0] == results[1]
    assert any(edited.edits for edited, *_ in results[0])
