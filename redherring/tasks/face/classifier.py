"""A face classifier: a Hugging Face image model, fine-tuned on demand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoModelForImageClassification

from redherring.core.errors import ModelError, require, require_count
from redherring.core.recipes import Recipe
from redherring.models import hardware, hub
from redherring.storage import cache
from redherring.storage.files import read_json, write_json
from redherring.storage.keys import build_key
from redherring.tasks.face.dataset import Person
from redherring.tasks.face.preprocessing import PREPROCESSOR_FILE, ImageNormalizer, augment_images

_TRAIN_BATCH_SIZE = 20
_INFERENCE_BATCH_SIZE = 64


class FaceClassifier:
    def __init__(
        self, model_directory: Path, device: str = "auto", precision: str = "fp32"
    ) -> None:
        self.model_directory = model_directory
        self.fingerprint = hub.fingerprint_model(model_directory)
        self.device = hardware.choose_device(device)
        self.is_mixed_precision = hardware.choose_dtype(precision, self.device) == torch.bfloat16
        model, missing_weights = hub.load_model(AutoModelForImageClassification, model_directory)
        message = f"The model in {model_directory} has no trained classification head."
        require(not missing_weights, message, ModelError)
        self.classes = [model.config.id2label[index] for index in range(model.config.num_labels)]
        self._model = model.requires_grad_(False).to(self.device)
        self._normalizer = ImageNormalizer(model_directory, self.device)

    @torch.no_grad()
    def classify(self, images: Tensor) -> list[str]:
        """Return the predicted name for each of `images`, in fp32. Pixels are from 0 to 255."""
        batches = images.split(_INFERENCE_BATCH_SIZE)
        with hardware.disable_tf32():
            logits = torch.cat([self._model(self._normalizer(batch)).logits for batch in batches])
        return [self.classes[index] for index in logits.argmax(dim=1).tolist()]

    def compute_search_logits(self, images: Tensor) -> Tensor:
        """Return differentiable logits of `images`, in the precision of the search."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_mixed_precision):
            return self._model(self._normalizer(images)).logits.float()


@dataclass(frozen=True, kw_only=True)
class FaceModel(Recipe):
    """conf/classifier/resnet.yaml explains the settings."""

    algorithm_version = 1  # also covers preprocessing.py and the training loop

    name: str = "resnet"
    checkpoint: str | None = None
    base: str = "microsoft/resnet-50"
    learning_rate: float = 5e-4
    epochs: int = 15

    def __post_init__(self) -> None:
        require_count("classifier.epochs", self.epochs)

    def build_classifier(
        self, people: Sequence[Person], seed: int, device: str, precision: str
    ) -> FaceClassifier:
        """Return a classifier of `people` on `device`: `checkpoint`, or one fine-tuned with `seed`.

        `precision` applies only to its search logits.
        """
        if self.checkpoint:
            model_directory = hub.locate_model(self.checkpoint, "classifier.checkpoint")
        else:
            model_directory = self._get_or_finetune_model(people, seed, device)
        classifier = FaceClassifier(model_directory, device, precision)
        unknown_names = [person.name for person in people if person.name not in classifier.classes]
        message = f"The classifier in {model_directory} has no class named {unknown_names[:5]}."
        require(not unknown_names, message, ModelError)
        return classifier

    def _get_or_finetune_model(self, people: Sequence[Person], seed: int, device: str) -> Path:
        base_directory = hub.locate_model(self.base, "classifier.base")
        base_fingerprint = hub.fingerprint_model(base_directory)
        key = build_key(model=self, base=base_fingerprint, people=people, seed=seed)
        finetune = partial(
            self._finetune_model, base_directory, people, seed, hardware.choose_device(device)
        )
        return cache.get_or_build_directory("classifiers", key, finetune, resumable=True)

    def _finetune_model(
        self,
        base_directory: Path,
        people: Sequence[Person],
        seed: int,
        device: torch.device,
        output_directory: Path,
    ) -> None:
        # Lightning is slow to import.
        from redherring.training.data_module import StepDataModule
        from redherring.training.loop import train_and_save
        from redherring.training.modules import ClassifierModule, compute_step_seed

        torch.manual_seed(seed)
        model, _ = hub.load_model(
            AutoModelForImageClassification,
            base_directory,
            id2label={index: person.name for index, person in enumerate(people)},
            label2id={person.name: index for index, person in enumerate(people)},
            ignore_mismatched_sizes=True,
        )
        # Batches are built on the CPU, and Lightning moves them to `device`.
        normalizer = ImageNormalizer(base_directory, torch.device("cpu"))
        images = torch.cat([person.train for person in people])
        labels = torch.tensor([label for label, person in enumerate(people) for _ in person.train])
        batches_per_epoch = math.ceil(len(images) / _TRAIN_BATCH_SIZE)
        orders = (torch.randperm(len(images)) for _ in range(self.epochs))
        batches = [batch for order in orders for batch in order.tensor_split(batches_per_epoch)]

        def build_batch(step: int) -> tuple[dict[str, Tensor], Tensor]:
            rng = torch.Generator().manual_seed(compute_step_seed(seed, step))
            augmented = augment_images(images[batches[step]].float(), rng)
            return {"pixel_values": normalizer(augmented)}, labels[batches[step]]

        module = ClassifierModule(model, self.learning_rate, seed)
        data_module = StepDataModule(build_batch, len(batches))
        train_and_save(module, data_module, device, output_directory, images=len(images))
        preprocessor_settings = read_json(base_directory / PREPROCESSOR_FILE)
        write_json(output_directory / PREPROCESSOR_FILE, preprocessor_settings)
