from dataclasses import replace

import pytest

from redherring import load_classifier
from redherring.data.custom import ListData
from redherring.data.splits import shuffle_examples
from redherring.tasks.settings import Settings
from redherring.tasks.text.sampling import Sampler
from tests.support import tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:30]]
SEED = 3


@pytest.fixture(scope="module")
def create_sampler(checkpoint):
    classifier = load_classifier(checkpoint())
    return lambda corpus: Sampler(corpus, classifier, Settings(seed=SEED))


def test_evaluation_sample_ignores_duplicates_and_blanks(create_sampler):
    variants = [*TEXTS * 5, *(f" {text.upper()}" for text in TEXTS), *[""] * 40]
    corpus = ListData(texts=variants).load()
    expected = create_sampler(ListData(texts=TEXTS).load()).draw_evaluation(29)
    assert create_sampler(corpus).draw_evaluation(29) == expected
    assert corpus.details == {"row_count": 220, "duplicate_count": 150, "blank_count": 40}


def test_data_without_duplicates_keeps_shuffled_order(create_sampler):
    sampler = create_sampler(tiny.DEMO)
    assert sampler.draw_evaluation(20) == shuffle_examples(tiny.DEMO.eval, SEED)[:20]
    assert sampler.draw_fit(20) == shuffle_examples(tiny.DEMO.fit, SEED)[:20]


def test_fit_sample_is_distinct(create_sampler):
    sampler = create_sampler(replace(tiny.DEMO, fit=list(tiny.DEMO.fit) * 4))
    assert sampler.draw_fit(20) == create_sampler(tiny.DEMO).draw_fit(20)


def test_exhaustive_sample_keeps_list_indices_and_blanks(create_sampler):
    sampler = create_sampler(ListData(texts=["warm", "", "warm", "cold", ""]).load())
    assert sorted(example.id for example in sampler.draw_evaluation(5)) == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Negative", "Positive"], "Labels: negative -> negative, positive -> positive"),
        (["neg", "pos"], "Labels: neg -> negative, pos -> positive"),
    ],
)
def test_label_mapping_is_printed(create_sampler, capsys, labels, expected):
    corpus = ListData(texts=["cold", "warm"], text_labels=labels).load()
    capsys.readouterr()
    create_sampler(corpus)
    assert capsys.readouterr().err.strip() == expected
