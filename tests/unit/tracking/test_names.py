import pytest

from redherring.storage.run_result import Run
from redherring.tracking.names import name_job, name_sweep

CONFIG = {"dataset": {"name": "sst2"}, "defense": {"name": "adv_wdr", "n_train": 25}}


@pytest.mark.parametrize(
    ("swept_values", "expected"),
    [
        ({}, "sst2 adv_wdr n_train=25"),
        ({"defense.n_train": "25", "seed": "1"}, "n_train=25 seed=1 sst2 adv_wdr"),
        ({"dataset": "sst2"}, "dataset=sst2 adv_wdr n_train=25"),
        ({"a.model": "x", "b.model": "y"}, "a.model=x b.model=y sst2 adv_wdr n_train=25"),
        ({"attack.phrases": "[private]"}, "phrases job=3 sst2 adv_wdr n_train=25"),
        ({"detector.url": "http://ann:private@host"}, "url job=3 sst2 adv_wdr n_train=25"),
        ({"attack": "{target:private}"}, "attack job=3 sst2 adv_wdr n_train=25"),
    ],
)
def test_job_name_leads_with_the_swept_values(swept_values, expected):
    assert name_job(Run("defend", {}, config=CONFIG), swept_values, 3) == expected


def test_sweep_name_lists_values_without_texts():
    swept_values = {"defense.n_train": "25,100", "attack.target": "Ann,Bob"}
    assert name_sweep("defend", swept_values) == "defend sweep n_train=25,100 target"
