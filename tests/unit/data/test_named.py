from dataclasses import replace

import datasets
import pytest

from redherring.core.errors import DataError
from redherring.data import hub
from redherring.data.named import LAYOUTS, NamedData
from tests.conftest import write_named_data
from tests.support import tiny
from tests.support.data_files import assert_disjoint


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "demo"])
def test_data_set_loads_from_its_hub_layout(name, monkeypatch):
    layout, texts = LAYOUTS[name], [example.text for example in tiny.DEMO.train]
    splits = ["train"] if name == "sms_spam" else layout.splits

    def load_stub_splits(repository, *_):
        assert repository == layout.repository
        return {
            split: datasets.Dataset.from_dict(
                {
                    layout.text_column: texts[100 * index :][:100],
                    "label": [-1] * 100 if (name, split) == ("sst2", "test") else [0, 1] * 50,
                }
            )
            for index, split in enumerate(splits)
        }

    monkeypatch.delenv("REDHERRING_DATA", raising=False)
    monkeypatch.setattr(hub, "load_splits", load_stub_splits)
    corpus = NamedData(name).load()
    assert_disjoint(corpus)
    assert {example.label for example in corpus.eval} == {0, 1}


def test_missing_file_error_names_the_environment_variable(tmp_path, monkeypatch):
    write_named_data(tmp_path, "rt", {"train": tiny.DEMO.train})
    monkeypatch.setenv("REDHERRING_DATA", str(tmp_path))
    with pytest.raises(DataError, match=r"validation\.jsonl\.gz is missing.*REDHERRING_DATA"):
        NamedData("rt").load()


def test_out_of_range_label_error_names_its_line(tmp_path, monkeypatch):
    examples = [*tiny.DEMO.train[:2], replace(tiny.DEMO.train[2], label=2)]
    write_named_data(tmp_path, "rt", {"train": examples})
    monkeypatch.setenv("REDHERRING_DATA", str(tmp_path))
    with pytest.raises(DataError, match=r"Line 3 of .* needs a label from 0 to 1"):
        NamedData("rt").load()
