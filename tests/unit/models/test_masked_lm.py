from pathlib import Path

import transformers as hf

from redherring.core.types import MaskQuery
from redherring.models.masked_lm import MaskModel
from tests.support import awkward


def test_mask_model_matches_transformers_top_words(mask_model):
    tokenizer = hf.AutoTokenizer.from_pretrained(mask_model)
    model = hf.AutoModelForMaskedLM.from_pretrained(mask_model).eval()
    logits = model(**tokenizer("a [MASK] good film", return_tensors="pt")).logits[0, 2]
    ranked = tokenizer.convert_ids_to_tokens(logits.argsort(descending=True).tolist())
    gaps = [MaskQuery("a ", "good film", 10), MaskQuery(awkward.OVERLONG, awkward.OVERLONG, 3)]
    short, long = MaskModel(Path(mask_model))(gaps)
    assert short == [word for word in ranked if word.isalpha()][:10]
    assert len(long) == 3


def test_mask_model_reads_literal_mask_token_as_text(mask_model):
    typed, spaced = MaskModel(Path(mask_model))(
        [MaskQuery(t, "ok", 9) for t in ("[MASK] ", "[ mask ] ")]
    )
    assert typed == spaced
