"""A wav2vec 2.0 CTC speech recogniser, differentiable with respect to its samples."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

from redherring.core.errors import ModelError, require
from redherring.models import hardware, hub
from redherring.tasks.speech.audio import FULL_SCALE, SAMPLE_RATE, Samples
from redherring.tasks.speech.gradient_model import build_gradient_model


@dataclass(frozen=True, kw_only=True)
class SpeechModel:
    name: str = "wav2vec2"
    checkpoint: str = "facebook/wav2vec2-base-960h"

    def load(self, device: str, precision: str) -> Recognizer:
        """Return the recogniser on `device`. `precision` applies only to its search logits."""
        model_directory = hub.locate_model(self.checkpoint, "classifier.checkpoint")
        return Recognizer(model_directory, device, precision)


class Recognizer:
    def __init__(
        self, model_directory: Path, device: str = "auto", precision: str = "fp32"
    ) -> None:
        self.fingerprint = hub.fingerprint_model(model_directory)
        self.device = hardware.choose_device(device)
        self.dtype = hardware.choose_dtype(precision, self.device)
        model, missing_weights = hub.load_model(AutoModelForCTC, model_directory)
        extractor = AutoFeatureExtractor.from_pretrained(model_directory, trust_remote_code=False)
        require(
            model.main_input_name == "input_values"
            and extractor.sampling_rate == SAMPLE_RATE
            and not any("lm_head" in name for name in missing_weights),
            f"The model in {model_directory} must be a trained CTC recogniser of raw audio at "
            f"{SAMPLE_RATE} Hz.",
            ModelError,
        )
        tokenizer = AutoTokenizer.from_pretrained(model_directory, trust_remote_code=False)
        self.blank_id: int = tokenizer.pad_token_id
        self._tokens_by_id = {token_id: token for token, token_id in tokenizer.get_vocab().items()}
        self._tokens_by_id |= {self.blank_id: "", tokenizer.word_delimiter_token_id: " "}
        self._should_normalize = extractor.do_normalize
        self._model = model.requires_grad_(False).to(self.device)

    @torch.no_grad()
    def transcribe_samples(self, samples: Samples) -> str:
        """Return the transcript of `samples`, through plain transformers in fp32."""
        inputs = self._preprocess_samples(torch.tensor(samples, device=self.device))
        with hardware.disable_tf32():
            return self.decode_logits(self._model(inputs).logits[0])

    def compute_search_logits(self, samples: Tensor) -> Tensor:
        """Return differentiable logits of `samples`, one row per frame, computed in `dtype`."""
        return self._gradient_model(self._preprocess_samples(samples)).logits[0].float()

    def decode_logits(self, logits: Tensor) -> str:
        """Return the greedy CTC decoding of `logits`."""
        token_ids = (token_id for token_id, _ in groupby(logits.argmax(dim=1).tolist()))
        text = "".join(self._tokens_by_id.get(token_id, "?") for token_id in token_ids)
        return " ".join(text.split())

    def normalize_phrase(self, phrase: str) -> str:
        """Return `phrase` in the case and spacing of the model's transcripts."""
        alphabet = {token for token in self._tokens_by_id.values() if len(token) == 1}
        text = " ".join(phrase.replace("\u2019", "'").split())
        normalized = min(text, text.upper(), text.lower(), key=lambda s: len(set(s) - alphabet))
        unsupported = sorted(set(normalized) - alphabet)
        require(
            not unsupported,
            f"The target {phrase!r} has characters that the model cannot write: {unsupported}. Its "
            f"alphabet is {''.join(sorted(alphabet)).strip()}. Spell numbers out.",
        )
        return normalized

    def encode_phrase(self, phrase: str) -> list[int]:
        """Return the token ids of the normalized `phrase`."""
        ids_by_token = {token: token_id for token_id, token in self._tokens_by_id.items()}
        return [ids_by_token[character] for character in phrase]

    def require_enough_frames(self, phrase: str, samples: Samples, clip_name: str) -> None:
        """Require that `samples`, from the clip `clip_name`, can be decoded as `phrase`."""
        # CTC needs one frame per character, and a blank frame between equal characters.
        required_count = len(phrase) + sum(a == b for a, b in pairwise(phrase))
        frame_count = int(self._model._get_feat_extract_output_lengths(len(samples)))
        require(
            required_count <= frame_count,
            f"The target {phrase!r} needs {required_count} frames, but {clip_name} has "
            f"{frame_count}. Shorten it, or raise dataset.seconds.",
        )

    def _preprocess_samples(self, samples: Tensor) -> Tensor:
        values = samples.float()[None] / FULL_SCALE
        if not self._should_normalize:
            return values
        return (values - values.mean()) / (values.var(correction=0) + 1e-7).sqrt()

    @cached_property
    def _gradient_model(self) -> torch.nn.Module:
        return build_gradient_model(self._model, self.dtype)
