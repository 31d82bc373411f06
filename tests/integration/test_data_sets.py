import os
from pathlib import Path

import pytest

from redherring.core.errors import RedHerringError
from redherring.data.custom import FileData
from redherring.data.named import NamedData
from redherring.deployment.classifier_sources import Transformer
from tests.conftest import needs_real_data
from tests.support import tiny
from tests.support.data_files import assert_disjoint, load_corpus

EVALUATION_SIZES = {"rt": 1066, "sst2": 872, "ag_news": 5320, "imdb": 3500, "sms_spam": 558}


@needs_real_data
@pytest.mark.parametrize("name", EVALUATION_SIZES)
def test_real_data_has_three_disjoint_parts(name):
    corpus = NamedData(name).load()
    assert_disjoint(corpus)
    assert len(corpus.eval) == pytest.approx(EVALUATION_SIZES[name], rel=0.002)


@needs_real_data
@pytest.mark.parametrize(
    ("name", "text_column", "row_count", "label_count"),
    [
        ("davidson.csv", None, 24_783, 3),
        ("hatecheck.csv", "test_case", 3728, 2),
        ("notinject_one.json", None, 113, 0),
    ],
)
def test_moderation_files_load_whole(name, text_column, row_count, label_count):
    path = Path(os.environ["REDHERRING_DATA"], "moderation", name)
    corpus = load_corpus(name=path, text_column=text_column)
    assert (len(corpus.eval), len(corpus.labels.values)) == (row_count, label_count)


def test_total_row_is_refused_as_a_class_for_finetuning():
    rows = "".join(
        f"{example.text.replace(',', '')},{example.label}\n" for example in tiny.DEMO.eval
    )
    Path("data.csv").write_text(f"text,label\n{rows}Total,50\n")
    with pytest.raises(RedHerringError, match="label '50' has 1 training"):
        Transformer().build_model(FileData(path="data.csv").load(), seed=0, device="cpu")
