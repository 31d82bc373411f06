from pathlib import Path

import numpy as np
import pytest
import soundfile
from mlflow import MlflowClient

from redherring.storage.run_result import Run
from redherring.tasks.speech.carlini_wagner import CarliniWagner
from redherring.tasks.speech.recognizer import SpeechModel
from tests.support.tiny_media import create_tone, save_recognizer


@pytest.fixture(scope="module")
def speech_checkpoint(tmp_path_factory):
    return save_recognizer(tmp_path_factory.mktemp("recognizer"))


@pytest.fixture
def speech_cli(cli, speech_checkpoint):
    Path("clips").mkdir()
    soundfile.write("clips/a.wav", create_tone(), 16_000)
    soundfile.write("clips/b.FLAC", np.stack([create_tone(44_100, 0.4)] * 2, axis=1), 44_100)
    Path("clips/._a.wav").write_text("not audio")
    settings = [f"classifier.checkpoint={speech_checkpoint}", "dataset.path=clips"]
    settings += ["attack.targets=['oh hi','']", "attack.steps=150", "attack.second_steps=50"]
    return lambda command, *overrides: cli(
        command, "experiment=speech", "hydra.run.dir=run", *settings, *overrides
    )


def test_attack_reaches_a_phrase_and_the_empty_target(speech_cli, cli, speech_checkpoint):
    status, output = speech_cli("attack")
    run = Run.load(Path("run"))
    assert (status, run.metrics["success_rate"]) == (0, 1), output
    recognizer = SpeechModel(checkpoint=speech_checkpoint).load("cpu", "fp32")
    for item, target in zip(run.items, ("OH HI", ""), strict=True):
        clean, attacked = (
            soundfile.read(f"run/media/{item['media'][role]}", dtype="int16")[0]
            for role in ("original", "attacked")
        )
        assert recognizer.transcribe_samples(clean) != target
        assert recognizer.transcribe_samples(attacked) == target
        expected_db = 20 * np.log10(np.abs(attacked - clean).max() / np.abs(clean).max())
        assert item["distortion_db"] == pytest.approx(expected_db)
        assert item["distortion_db"] <= item["distortion_db_first_stage"]
    client = MlflowClient(f"sqlite:///{Path.cwd()}/mlflow.db")
    [mlflow_run] = client.search_runs([client.get_experiment_by_name("redherring").experiment_id])
    assert len(client.list_artifacts(mlflow_run.info.run_id, "media")) == 8
    assert cli("report", "run")[0] == cli("verify", "run")[0] == 0
    assert Path("report.html").read_text().count("<audio") == 4
    soundfile.write("run/media/0-attacked.wav", create_tone(), 16_000)
    assert cli("verify", "run")[0] == 1


def test_defend_reports_success_and_word_error_rate_for_each_filter(speech_cli, cli):
    Path("clips/Transcripts.tsv").write_text('File\tText\n\na.wav\tno "hi"\nb.flac\toh no\n')
    status, output = speech_cli("defend", "defenses.noise_db=[-90,-1]", "tracking.log_texts=false")
    run = Run.load(Path("run"))
    assert status == 0, output
    assert run.metrics["success_rate_noise_90db"] == 1 > run.metrics["success_rate_noise_1db"]
    assert {"wer_clean", "wer_mp3", "success_rate_mp3", "tpr", "fpr_before"} <= set(run.metrics)
    assert [item["said"] for item in run.items] == ['no "hi"', "oh no"]
    assert cli("verify", "run")[0] == 0
    artifact_names = {path.name for path in Path("mlartifacts").rglob("*.*")}
    assert artifact_names <= {"result.json"}


def test_shards_merge_from_the_cache(speech_cli, monkeypatch):
    for shard in (0, 1):
        assert speech_cli("attack", "shards=2", f"shard={shard}")[0] == 0
    monkeypatch.setattr(CarliniWagner, "search", lambda *_: pytest.fail("The search ran again."))
    status, output = speech_cli("attack", "shards=2", "tracking.enabled=false")
    assert status == 0, output
    assert [item["heard"] for item in Run.load(Path("run")).items] == ["OH HI", ""]


def test_verify_rejects_a_forged_transcript_with_valid_checksums(speech_cli, cli):
    assert speech_cli("attack", "n=1", "tracking.enabled=false")[0] == 0
    run = Run.load(Path("run"))
    run.items[0]["heard_before"] = "FORGED"
    run.save(Path("run"))
    status, output = cli("verify", "run")
    assert status == 1
    assert "a.wav, heard_before: stored 'FORGED', recomputed" in output


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("attack.targets=[hi,'no 4']", "cannot write: ['4']"),
        ("attack.targets=noooooooooooo", "needs 24 frames, but a.wav has 14"),
        ("dataset.path=broken.mp3", "Cannot read broken.mp3"),
        ("dataset.path=silent.wav", "is silent"),
        ("dataset.path=missing", "There is no missing"),
        ("detector=wdr", "detector=wdr needs a text experiment"),
    ],
)
def test_invalid_input_is_rejected_before_any_search(speech_cli, empty_cache, setting, message):
    Path("broken.mp3").write_text("not audio")
    soundfile.write("silent.wav", np.zeros(8000), 16_000)
    status, output = speech_cli("attack", setting)
    assert (status, message in output) == (1, True), output
    assert not empty_cache.exists()
