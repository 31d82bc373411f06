import pytest
import torch

from redherring.tasks.speech import audio
from redherring.tasks.speech.recognizer import SpeechModel
from tests.support.tiny_media import create_tone, save_recognizer


@pytest.fixture(scope="module")
def speech_model(tmp_path_factory):
    return SpeechModel(checkpoint=save_recognizer(tmp_path_factory.mktemp("recognizer")))


def test_transcription_disables_tf32(speech_model):
    recognizer, tf32_flags = speech_model.load("auto", "bf16"), []
    with torch.nn.modules.module.register_module_forward_hook(
        lambda *_: tf32_flags.append(torch.backends.cudnn.allow_tf32)
    ):
        recognizer.transcribe_samples(audio.quantize_samples(create_tone() * audio.FULL_SCALE))
    assert set(tf32_flags) == {False}
    assert torch.backends.cudnn.allow_tf32


def test_search_logits_and_gradients_match_plain_transformers(speech_model):
    recognizer, rng = speech_model.load("cpu", "fp32"), torch.Generator().manual_seed(0)
    samples = torch.randn(4000, generator=rng).mul(999).requires_grad_()
    actual = recognizer.compute_search_logits(samples)
    expected = recognizer._model(recognizer._preprocess_samples(samples)).logits[0]
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=0)
    gradients = [
        torch.autograd.grad(logits.square().sum(), samples)[0] for logits in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-2)
