"""The attack on one person, and the record that its frames give."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from redherring.tasks.face import image_io
from redherring.tasks.face.classifier import FaceClassifier
from redherring.tasks.face.dataset import Person
from redherring.tasks.face.eyeglasses import Eyeglasses, Frames, apply_frame
from redherring.tasks.face.records import FramePredictions, PersonRecord, SplitPredictions
from redherring.tasks.item_loop import Files

_FRAME_FILES = ("plain.png", "patterned.png")


@dataclass(frozen=True)
class PersonAttack:
    """Implements `ItemAttack`."""

    attack: Eyeglasses
    classifier: FaceClassifier
    person: Person
    person_id: int
    target: str | None
    seed: int

    def get_cache_fields(self) -> dict[str, Any]:
        return {
            "attack": self.attack,
            "classifier": self.classifier.fingerprint,
            "is_mixed_precision": self.classifier.is_mixed_precision,
            "person": self.person,
            "target": self.target,
            "seed": self.seed,
        }

    def search(self) -> Files:
        frames = self.attack.search(self.classifier, self.person, self.target, self.seed)
        return dict(zip(_FRAME_FILES, map(image_io.encode_png, frames), strict=True))

    def evaluate_files(self, files: Files, search_seconds: float) -> PersonRecord:
        return evaluate_person(self.classifier, self.person, self.person_id, self.target, files)

    def render_previews(self, files: Files) -> Files:
        images = torch.cat([self.person.train, self.person.held_out])
        attacked = apply_frame(images, _decode_frames(files).patterned)
        return {"before_and_after.png": image_io.render_contact_sheet(images, attacked)}


def evaluate_person(
    classifier: FaceClassifier, person: Person, person_id: int, target: str | None, files: Files
) -> PersonRecord:
    """Return the record of the attack on `person`, which impersonates `target` or dodges.

    `classifier` runs in fp32 on the frames decoded from `files`. `person_id` is the record's id.
    """

    def classify_splits(frame: Tensor | None) -> SplitPredictions:
        train, held_out = (
            classifier.classify(images if frame is None else apply_frame(images, frame))
            for images in (person.train, person.held_out)
        )
        return SplitPredictions(train=train, held_out=held_out)

    frames = _decode_frames(files)
    predictions = FramePredictions(
        no_frame=classify_splits(None),
        plain=classify_splits(frames.plain),
        patterned=classify_splits(frames.patterned),
    )
    return PersonRecord(
        id=person_id,
        name=person.name,
        target=target,
        frame_area=float((frames.patterned[3] > 0).double().mean()),
        predictions=predictions,
        is_eligible=person.name in predictions.no_frame.train,
    )


def _decode_frames(files: Files) -> Frames:
    return Frames(*(image_io.decode_png(files[name]) for name in _FRAME_FILES))
