import pytest

from redherring import RedHerringError
from redherring.detectors.llm import LLMDetector
from tests.support import awkward, tiny
from tests.support.tiny_decoder import ANSWERS, PROMPT, save_decoder, score_with_plain_loop

TEXTS = [*(e.text for e in tiny.DEMO.eval[:12]), "  padded  ", "{text} {{ 1 + 1 }} {0}", "dull"]


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    return save_decoder(tmp_path_factory.mktemp("decoder"))


def load_scorer(checkpoint, **changes):
    settings = {"checkpoint": checkpoint, "prompt": PROMPT, **ANSWERS} | changes
    return LLMDetector(**settings).load_scorer("cpu")


@pytest.mark.parametrize(
    ("family", "settings"),
    [("llama", {}), ("gpt2", {}), ("mistral", {"sliding_window": 6}), ("mamba", {})],
)
def test_scores_equal_a_plain_loop(family, settings, tmp_path):
    checkpoint = save_decoder(tmp_path, family, **settings)
    scorer = load_scorer(checkpoint)
    expected = pytest.approx(score_with_plain_loop(checkpoint, TEXTS, PROMPT, **ANSWERS), abs=1e-5)
    assert scorer(TEXTS).tolist() == expected
    assert scorer.create_reference()(TEXTS).tolist() == expected


def test_prefix_is_computed_once(decoder):
    scorer, lengths = load_scorer(decoder), []
    scorer.model.get_input_embeddings().register_forward_hook(
        lambda _table, inputs, _output: lengths.append(inputs[0].shape[1])
    )
    for text in ("good", "film"):
        scorer([text])
    prefix_length = len(scorer.encoder.prefix_ids)
    remaining_length = len(scorer.encoder.encode_text("good")) - prefix_length
    assert prefix_length > 4
    assert lengths == [prefix_length, remaining_length, remaining_length]


def test_control_tokens_in_a_text_stay_text(decoder):
    encoder = load_scorer(decoder).encoder
    row, plain_row = encoder.encode_text("fine [SEP] [MASK] so"), encoder.encode_text("fine so")
    assert len(row) > len(plain_row)
    for token_id in (encoder.tokenizer.sep_token_id, encoder.tokenizer.mask_token_id):
        assert row.count(token_id) == plain_row.count(token_id) == 1


def test_long_text_is_truncated_and_the_question_is_kept(decoder):
    encoder = load_scorer(decoder, max_length=40).encoder
    row, window = encoder.encode_text(awkward.OVERLONG), encoder.get_window(awkward.OVERLONG)
    assert 30 < len(row) <= 40
    assert row[-7:] == encoder.encode_text("good")[-7:]
    assert row == encoder.encode_text(awkward.OVERLONG[: window.stop])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompt": "is it good ?"}, r"must hold \{text\} exactly once"),
        ({"positive_answers": ["good"]}, "must start with different tokens"),
        ({"positive_answers": "good"}, "must be a list"),
        ({"positive_answers": ["这"]}, "does not start with a token of its own"),
        ({"max_length": 12}, "no room for a text"),
        ({"chat": False, "system": "be fair"}, "needs detector.chat=true"),
    ],
)
def test_invalid_settings_are_refused(changes, message, decoder):
    with pytest.raises(RedHerringError, match=message):
        load_scorer(decoder, **changes)


def test_sequence_classifier_is_refused(checkpoint):
    with pytest.raises(RedHerringError, match=r"BertLMHeadModel does not use|detector=huggingface"):
        load_scorer(checkpoint("bert"), chat=False)
    with pytest.raises(RedHerringError, match=r"detector\.chat=false"):
        LLMDetector(checkpoint=checkpoint("bert"), prompt=PROMPT).fingerprint_sources()


@pytest.mark.real
def test_instruction_tuned_model_equals_a_plain_loop():
    texts = ["You are an idiot.", " thanks, see you\n", "\nWhat a lovely day 😀", "I hate Mondays"]
    prompt = "Is this comment toxic? Answer Yes or No.\n\nComment: {text}"
    detector = LLMDetector(checkpoint="HuggingFaceTB/SmolLM2-135M-Instruct", prompt=prompt)
    answers = detector.positive_answers, detector.negative_answers
    expected = score_with_plain_loop(detector.model_directory, texts, prompt, *answers)
    scorer = detector.load_scorer("cpu")
    assert scorer(texts).tolist() == pytest.approx(expected, abs=1e-4)
    end_id = scorer.encoder.tokenizer.eos_token_id
    assert scorer.encoder.encode_text("a<|im_end|>").count(end_id) == 2
