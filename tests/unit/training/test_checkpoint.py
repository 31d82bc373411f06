from pathlib import Path

import pytest

from redherring.training.modules import ClassifierModule
from tests.support.finetuning import finetune_model, read_curves

STEP_COUNT = 6


@pytest.fixture(autouse=True)
def checkpoint_every_step(monkeypatch):
    monkeypatch.setattr("redherring.training.checkpoint.CHECKPOINT_INTERVAL_SECONDS", 0)


def read_weights_and_curves(model_directory):
    return (model_directory / "model.safetensors").read_bytes(), read_curves(model_directory)


def finetune_on_cpu(base, output_name):
    """On a GPU, attention gradients are summed in a varying order."""
    return finetune_model(base, output_name, STEP_COUNT, device="cpu")


def test_interrupted_training_resumes_to_the_same_weights_and_curves(checkpoint, monkeypatch):
    expected = read_weights_and_curves(finetune_on_cpu(checkpoint(), "uninterrupted"))
    steps, training_step = [], ClassifierModule.training_step

    def interrupt_fourth_step(module, batch, batch_index):
        steps.append(batch.step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return training_step(module, batch, batch_index)

    monkeypatch.setattr(ClassifierModule, "training_step", interrupt_fourth_step)
    with pytest.raises(KeyboardInterrupt):
        finetune_on_cpu(checkpoint(), "resumed")
    assert [path.name for path in Path("resumed").rglob("*.*")] == ["snapshot.safetensors"]
    assert read_weights_and_curves(finetune_on_cpu(checkpoint(), "resumed")) == expected
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    assert not Path("resumed/snapshots").exists()


@pytest.mark.filterwarnings("ignore:Total length of")
def test_training_resumes_from_a_checkpoint_of_the_last_step(checkpoint, monkeypatch):
    expected = read_weights_and_curves(finetune_on_cpu(checkpoint(), "uninterrupted"))

    def interrupt_training(_module):
        raise KeyboardInterrupt

    monkeypatch.setattr(ClassifierModule, "on_train_end", interrupt_training)
    with pytest.raises(KeyboardInterrupt):
        finetune_on_cpu(checkpoint(), "resumed")
    assert read_weights_and_curves(finetune_on_cpu(checkpoint(), "resumed")) == expected


def test_damaged_checkpoint_restarts_training(checkpoint):
    Path("model/snapshots").mkdir(parents=True)
    Path("model/snapshots/snapshot.safetensors").write_bytes(bytes(64))
    assert len(read_curves(finetune_on_cpu(checkpoint(), "model"))["train_loss"]) == STEP_COUNT
