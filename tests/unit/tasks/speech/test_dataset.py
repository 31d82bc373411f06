from pathlib import Path

import numpy as np
import pytest
import soundfile

from redherring.core.errors import DataError
from redherring.tasks.speech import audio
from redherring.tasks.speech.dataset import SpeechData
from tests.support.tiny_media import create_tone


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
@pytest.mark.parametrize(("sample_rate", "channel_count"), [(8000, 1), (22_050, 1), (48_000, 2)])
def test_any_format_rate_and_channel_count_gives_the_same_tone(suffix, sample_rate, channel_count):
    channels = np.stack([create_tone(sample_rate, seconds=1)] * channel_count, axis=1)
    soundfile.write(f"clip.{suffix}", channels, sample_rate)
    [clip] = SpeechData(path=f"clip.{suffix}", seconds=0.5).load(1)
    assert len(clip.samples) == 8000
    assert np.abs(np.fft.rfft(clip.samples)).argmax() == 220  # 440 Hz for half a second
    assert audio.compute_peak(clip.samples) == pytest.approx(3277, rel=0.2)


def test_transcripts_are_optional_but_must_cover_every_clip():
    soundfile.write("a.wav", create_tone(), 16_000)
    dataset = SpeechData(path=".")
    clips = dataset.load(1)
    assert dataset.read_transcripts(clips) == {}
    Path("transcripts.tsv").write_text("file\ttext\nb.wav\thello\n")
    with pytest.raises(DataError, match=r"no row for a\.wav"):
        dataset.read_transcripts(clips)
