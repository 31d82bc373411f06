from pathlib import Path

import pytest

from redherring.core.errors import DataError, RedHerringError
from redherring.training.cached_models import check_labels, get_or_finetune_model
from redherring.training.config import TrainingConfig
from tests.support import tiny
from tests.support.finetuning import EXAMPLES


def get_model(base, classes=tiny.SENTIMENTS, seed=0):
    training = TrainingConfig(max_steps=1)
    return get_or_finetune_model(Path(base), EXAMPLES, classes, training, seed, "auto")


def test_model_is_finetuned_once_for_each_seed(checkpoint):
    weights_path = get_model(checkpoint()) / "model.safetensors"
    modification_time = weights_path.stat().st_mtime_ns
    assert get_model(checkpoint()) == weights_path.parent != get_model(checkpoint(), seed=1)
    assert weights_path.stat().st_mtime_ns == modification_time


def test_t5_rejects_class_names_with_the_same_first_token(checkpoint, empty_cache):
    with pytest.raises(RedHerringError, match="own token"):
        get_model(checkpoint("t5"), classes=("very good", "very bad"))
    assert not list(empty_cache.glob("*/classifiers/*"))


@pytest.mark.parametrize(
    ("example_count", "message"),
    [(1, "there are 1. Set defense.checkpoint"), (3, "has 1 training")],
)
def test_too_few_labelled_texts_are_rejected(example_count, message):
    with pytest.raises(DataError, match=message):
        check_labels(EXAMPLES[:example_count], tiny.SENTIMENTS, "defense")
