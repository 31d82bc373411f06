import pytest

from redherring import load_classifier
from tests.support.finetuning import TEST_EXAMPLES, finetune_model


@pytest.mark.parametrize(
    ("family", "step_count"),
    # gpt2 has no padding token.
    [("distilbert", 80), ("roberta", 80), ("albert", 80), ("t5", 80), ("gpt2", 60)],
)
def test_finetuned_model_classifies_held_out_texts(checkpoint, family, step_count):
    classifier = load_classifier(finetune_model(checkpoint(family), "model", step_count))
    predictions = classifier([example.text for example in TEST_EXAMPLES]).argmax(axis=1)
    assert (predictions == [example.label for example in TEST_EXAMPLES]).mean() > 0.85
