import pytest
import torch

from redherring.tasks.face.classifier import FaceClassifier
from redherring.tasks.face.dataset import FaceData
from redherring.tasks.face.eyeglasses import Eyeglasses, apply_frame
from tests.support.tiny_media import IMAGE_SIZE, save_image_classifier, save_people


@pytest.mark.parametrize(("success_counts", "best_index"), [([4], 0), ([1, 4], 1), ([1, 3, 2], 1)])
def test_search_restarts_after_failure_and_keeps_the_best_frame(
    tmp_path, success_counts, best_index
):
    wearer = FaceData(path=str(save_people(tmp_path / "people")), size=IMAGE_SIZE).load(0)[0]
    model_directory = save_image_classifier(tmp_path / "model", id2label={0: "ann", 1: "cy"})
    classifier, classified_batches = FaceClassifier(model_directory, "cpu"), []

    def classify(images):
        success_count = success_counts[len(classified_batches)]
        classified_batches.append(images)
        return ["cy"] * success_count + ["ann"] * (len(images) - success_count)

    classifier.classify = classify
    frames = Eyeglasses(goal="impersonate", steps=2).search(classifier, wearer, "cy", seed=0)
    assert len(classified_batches) == len(success_counts)
    attacked = apply_frame(wearer.train, frames.patterned).float()
    assert torch.equal(attacked, classified_batches[best_index])
