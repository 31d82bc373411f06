import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from redherring.storage.run_result import Run
from redherring.tasks.face import preprocessing
from redherring.tasks.face.classifier import FaceModel
from redherring.tasks.face.dataset import FaceData
from redherring.tasks.face.eyeglasses import Eyeglasses
from redherring.training import checkpoint, modules
from tests.support.tiny_media import IMAGE_SIZE, save_image_classifier, save_people


@pytest.fixture(scope="module")
def people_directory(tmp_path_factory):
    return save_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="module")
def people(people_directory):
    return FaceData(path=str(people_directory), size=IMAGE_SIZE).load(seed=0)


@pytest.fixture(scope="module")
def base_model(tmp_path_factory):
    return str(save_image_classifier(tmp_path_factory.mktemp("resnet")))


@pytest.fixture
def face_cli(cli, people_directory, base_model):
    settings = [f"dataset.path={people_directory}", "dataset.size=[40,48]"]
    settings += [f"classifier.base={base_model}", "classifier.epochs=80"]
    settings += ["classifier.learning_rate=0.01", "attack.steps=40", "attack.step_size=20"]
    settings += ["hydra.run.dir=run", "tracking.enabled=false"]
    return lambda command, *overrides: cli(command, "experiment=face", *settings, *overrides)


@pytest.mark.parametrize("goal", ["dodge", "impersonate"])
def test_small_frame_changes_the_prediction(face_cli, cli, goal, monkeypatch):
    # With occlusion, a model trained on uniform colours learns to ignore every thin shape.
    monkeypatch.setattr(preprocessing, "_draw_occluding_bars", lambda image, rng: None)
    status, output = face_cli("attack", f"attack.goal={goal}")
    run = Run.load(Path("run"))
    assert status == 0, output
    assert run.metrics["classifier_acc"] == 1
    assert run.metrics["success_rate_held_out"] >= run.metrics["plain_success_rate_held_out"]
    assert run.metrics["success_rate"] == 1
    for item in run.items:
        contact_sheet = np.asarray(Image.open(f"run/media/{item['media']['before_and_after']}"))
        before, after = np.split(contact_sheet, 2)
        assert 0.03 < (before != after).any(axis=2).mean() <= 0.065
        assert item["target"] != item["name"]
    assert cli("report", "run")[0] == cli("verify", "run")[0] == 0
    assert "<b>" not in Path("report.html").read_text()


def test_verify_holds_out_the_images_of_the_sample_seed(face_cli, cli, monkeypatch):
    seeds, load = [], FaceData.load

    def record_seed(self, seed):
        seeds.append(seed)
        return load(self, seed)

    monkeypatch.setattr(FaceData, "load", record_seed)
    assert face_cli("attack", "seeds.sample=3", "classifier.epochs=2", "attack.steps=2")[0] == 0
    assert cli("verify", "run")[0] == 0
    assert seeds == [3, 3]


def test_train_saves_a_classifier_that_attack_accepts(face_cli, cli):
    assert face_cli("train", "hydra.run.dir=trained")[0] == 0
    assert Run.load(Path("trained")).metrics == {"n": 9, "classifier_acc": 1}
    assert cli("verify", "trained")[0] == 0
    goal = ["attack.goal=impersonate", "attack.target=cy"]
    assert face_cli("attack", "classifier.checkpoint=trained/classifier", *goal)[0] == 0
    run = Run.load(Path("run"))
    assert [item["target"] for item in run.items] == ["cy", "cy"]
    assert run.metrics["plain_success_rate"] == 0


def test_penalties_make_a_frame_smoother_and_closer_to_its_palette(people, base_model):
    classifier = FaceModel(base=base_model, epochs=2).build_classifier(people, 0, "cpu", "fp32")

    def optimize_colors(**penalties):
        frame = Eyeglasses(steps=40, **penalties).search(classifier, people[0], None, 0).patterned
        return frame[:3, frame[3] > 0].float()

    baseline, smooth = optimize_colors(), optimize_colors(smoothness=100)
    printable = optimize_colors(palette=[[9, 9, 9]], printability=1000)
    assert smooth.diff().abs().mean() < baseline.diff().abs().mean() / 2
    assert (printable - 9).abs().mean() < 15 < baseline.mean()


def delete_three_images(directory):
    for index in range(3):
        (directory / f"{index}.PNG").unlink()


def duplicate_first_image(directory):
    for index in (1, 2, 3):
        shutil.copy(directory / "0.PNG", directory / f"{index}.PNG")


def add_invalid_image(directory):
    (directory / "x.jpg").write_text("not an image")


@pytest.mark.parametrize(
    ("corrupt_directory", "message"),
    [
        (delete_three_images, "has 4 different"),
        (duplicate_first_image, "has 4 different"),
        (add_invalid_image, "Cannot read the image"),
    ],
)
def test_invalid_directory_is_rejected_before_finetuning(
    face_cli, people_directory, empty_cache, corrupt_directory, message
):
    shutil.copytree(people_directory, "people")
    corrupt_directory(Path("people/cy"))
    status, output = face_cli("attack", "dataset.path=people")
    assert (status, message in output, "cy" in output) == (1, True, True)
    assert not empty_cache.exists()


def test_resumed_finetuning_gives_the_same_weights(people, base_model, empty_cache, monkeypatch):
    def finetune_and_fingerprint():
        model = FaceModel(base=base_model, epochs=6)
        return model.build_classifier(people, 0, "cpu", "fp32").fingerprint

    expected_fingerprint = finetune_and_fingerprint()
    training_step, steps = modules.ClassifierModule.training_step, []

    def interrupt_fourth_step(module, batch, batch_index):
        steps.append(batch[0])
        if len(steps) == 4:
            raise KeyboardInterrupt
        return training_step(module, batch, batch_index)

    shutil.rmtree(empty_cache)
    monkeypatch.setattr(checkpoint, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(modules.ClassifierModule, "training_step", interrupt_fourth_step)
    with pytest.raises(KeyboardInterrupt):
        finetune_and_fingerprint()
    assert finetune_and_fingerprint() == expected_fingerprint
    assert steps == [0, 1, 2, 3, 3, 4, 5]
