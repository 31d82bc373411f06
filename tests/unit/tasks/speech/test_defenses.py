import pytest

from redherring.tasks.speech import audio
from redherring.tasks.speech.defenses import SpeechDefenses
from tests.support.tiny_media import create_tone


def test_noise_filter_has_the_level_in_its_name():
    clean = audio.quantize_samples(audio.FULL_SCALE * create_tone())
    noisy = SpeechDefenses().create_filters(seed=0)["noise_30db"](clean)
    assert audio.compute_distortion_db(clean, noisy) == pytest.approx(-30, abs=0.1)
