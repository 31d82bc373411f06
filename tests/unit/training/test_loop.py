import numpy as np
import pytest
import torch

from redherring.training.config import read_log
from tests.support.finetuning import LEARNING_RATE, finetune_model, read_curves


@pytest.mark.parametrize("step_count", [1, 4, 25])
def test_learning_rate_rises_and_decays_linearly_and_is_never_zero(checkpoint, step_count):
    end = step_count + 1
    expected = np.interp(range(1, end), [0, end / 10, end], [0, LEARNING_RATE, 0])
    curves = read_curves(finetune_model(checkpoint(), "model", step_count))
    assert curves["learning_rate"] == pytest.approx(expected, rel=1e-12)


def test_log_has_the_step_limit_and_one_loss_for_each_step(checkpoint):
    log = read_log(finetune_model(checkpoint(), "model", step_count=3))
    assert (log["steps"], log["capped"], len(log["curves"]["train_loss"])) == (3, True, 3)


def test_no_step_reads_its_loss_on_the_host(checkpoint, monkeypatch):
    loss_reads = []

    def record_reads(method_name):
        method = getattr(torch.Tensor, method_name)

        def read_tensor(tensor):
            if tensor.is_floating_point():
                loss_reads.append(tensor.shape)
            return method(tensor)

        monkeypatch.setattr(torch.Tensor, method_name, read_tensor)

    for method_name in ("item", "tolist", "__float__", "__bool__"):
        record_reads(method_name)
    finetune_model(checkpoint(), "model", step_count=5)
    assert loss_reads == [(5,)]
