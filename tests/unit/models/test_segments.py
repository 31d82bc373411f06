"""The segment cache must give exactly the tokens that transformers gives for the whole text."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, normalizers, pre_tokenizers

from redherring.core.edits import split_on_spaces
from redherring.core.types import join_pair
from redherring.core.variants import UNCHANGED, Variants
from redherring.models import hub
from redherring.models.segments import SegmentTokenizer
from redherring.models.tokens import Encoder
from tests.support import awkward, tiny

REVIEWS = [example.text for example in tiny.DEMO.eval[:8]]
LONG = " ".join([*REVIEWS, "[SEP] \t x", *awkward.TEXTS])[:1500]
FRAGMENTS = st.sampled_from(
    [
        *(
            "film",
            "Unheardof",
            "'s",
            "12",
            ".",
            "''",
            "``",
            "`",
            "[UNK]",
            "<unk>",
            "<mask>",
            "</s>",
        ),
        *(" ", " ", " ", " a ", "  ", "\n", "\t", "\xa0", "\x1c", "\x85", "\u200b", "\u2581"),
        *("\xe9", "\u0301", "\u4e2d", "\U0001f600", "\u03a3", "\x00", "\ufb01", "\xa8"),
    ]
)
TEXTS = st.lists(FRAGMENTS, max_size=16).map("".join)


@pytest.fixture(scope="module")
def name():
    return "tiny"


@cache
def create_encoders(name, limit, side, prefix):
    is_tiny = name == "tiny"
    tokenizer = (
        tiny.create_tokenizer(types=True)
        if is_tiny
        else hub.load_tokenizer(hub.locate_model(name, ""))
    )
    tokenizer.truncation_side = side
    encoder = Encoder(tokenizer, limit, prefix)
    assert encoder._template is not None
    return encoder, replace(encoder, caches_segments=False)


@pytest.mark.parametrize(("limit", "side"), [(64, "left"), (64, "right"), (5000, "right")])
def test_word_edits_get_the_tokens_that_transformers_gives(name, limit, side):
    encoder, reference = create_encoders(name, limit, side, "so ")
    substitutions = [UNCHANGED]
    for start, end, _ in split_on_spaces(LONG):
        unknown = encoder.tokenizer.unk_token
        substitutions += [(start, end, [unknown, ""]), (start, start, ["very "])]
        substitutions += [(start, min(end + 1, len(LONG)), [""])]
    groups = [Variants(LONG, substitutions), Variants(join_pair("a cast", LONG), [(7, 9, ["x"])])]
    texts = [text for variants in groups for text in variants]
    assert list(encoder.stream_variants(groups)) == encoder(texts) == reference(texts)


@given(TEXTS, TEXTS, TEXTS, st.lists(TEXTS.map(lambda text: text[:6]), min_size=1, max_size=4))
def test_any_substitution_gets_the_tokens_and_window_of_transformers(name, left, old, right, new):
    encoder, reference = create_encoders(name, 24, "right", "")
    variants = Variants(left + old + right, [UNCHANGED, (len(left), len(left + old), new)])
    texts = list(variants)
    assert list(encoder.stream_variants([variants])) == encoder(texts) == reference(texts)
    assert list(map(encoder.get_window, texts)) == list(map(reference.get_window, texts))


@pytest.mark.parametrize(
    "change",
    [
        lambda backend: backend.add_tokens(["fine cast"]),
        lambda backend: backend.add_tokens([AddedToken("<end>", rstrip=True)]),
        lambda backend: setattr(backend, "normalizer", normalizers.Replace("a fine", "dull")),
        lambda backend: setattr(backend, "pre_tokenizer", pre_tokenizers.Metaspace(split=False)),
    ],
)
def test_tokenizer_that_reads_across_spaces_gets_whole_texts(change):
    tokenizer = tiny.create_tokenizer()
    change(tokenizer.backend_tokenizer)
    assert SegmentTokenizer.from_tokenizer(tokenizer) is None
    encoder, variants = Encoder(tokenizer, 64), Variants("a dull cast", [(2, 6, ["fine"])])
    [row] = encoder.stream_variants([variants])
    assert memoryview(row).cast("i").tolist() == tokenizer("a fine cast")["input_ids"]
