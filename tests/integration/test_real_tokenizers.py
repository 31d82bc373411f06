"""The segment cache's tests, on WordPiece, byte-level BPE and two SentencePiece tokenizers."""

import pytest

from tests.unit.models.test_segments import (  # noqa: F401 - collected here with another `name`
    test_any_substitution_gets_the_tokens_and_window_of_transformers,
    test_word_edits_get_the_tokens_that_transformers_gives,
)

pytestmark = pytest.mark.real
CHECKPOINTS = (
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-large",
    "google-t5/t5-small",
    "albert/albert-base-v2",
)


@pytest.fixture(scope="module", params=CHECKPOINTS)
def name(request):
    return request.param
