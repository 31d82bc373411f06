"""A Hugging Face classifier, on a packed path where its architecture has one."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from redherring.core import progress
from redherring.core.errors import ModelError, require
from redherring.core.types import Floats, find_editable_start, join_inputs, split_pair
from redherring.core.variants import UNCHANGED, Variants
from redherring.models import batching, hardware, hub, weights
from redherring.models.backends import dropout, generative, packed_t5, windowed
from redherring.models.backends.linear import copy_with_fast_linears
from redherring.models.backends.packed import PackedEncoder
from redherring.models.backends.transformers import TransformersBackend
from redherring.models.head import Head, create_head, get_label_names
from redherring.models.lazy_backend import BackendSummary, LazyBackend
from redherring.models.logit_cache import LogitCache
from redherring.models.rows import Row, count_tokens
from redherring.models.shared_logits import SharedLogits, get_shared_logits
from redherring.models.tokens import Encoder, get_token_limit, is_short
from redherring.storage import cache
from redherring.storage.checksums import fingerprint
from redherring.storage.keys import build_key

_SUMMARY_VERSION = 1  # raise it when a model gets another summary or head, or is newly refused
_shared_backends: dict[tuple[Path, str, str], TransformersBackend] = {}


def load_classifier(
    checkpoint: str | os.PathLike[str],
    precision: str = "fp32",
    device: str = "auto",
    label: str | int | None = None,
) -> TransformerClassifier:
    """Return a callable from a list of texts, or of (first, second) pairs, to an array of logits.

    `checkpoint` is a hub id or a directory, and the model runs in `precision` on `device`. `label`
    selects one label of a multi-label head, whose classes are then its absence and its presence.
    """
    directory = hub.locate_model(checkpoint, "classifier.checkpoint")
    base_backend = load_backend(directory, device)
    head = create_head(base_backend.model.config, label)
    return TransformerClassifier(directory, base_backend, head, precision)


def open_classifier(
    checkpoint: str | os.PathLike[str], device: str, label: str | int | None = None
) -> TransformerClassifier:
    """As `load_classifier`, but a model that has been loaded before is loaded on its first use."""
    directory = hub.locate_model(checkpoint, "classifier.checkpoint")
    checksum = hub.fingerprint_model(directory)
    load = lru_cache(partial(_load_shared_backend, directory, checksum, device))

    def describe_model() -> list[Any]:
        head = create_head(load().model.config, label)
        return [LazyBackend.from_loaded(load()).summary, head.classes, head.label_index]

    key = build_key(version=_SUMMARY_VERSION, model=checksum, label=label)
    summary, classes, label_index = cache.get_or_compute_value("models", key, describe_model)
    backend = LazyBackend(load, BackendSummary(*summary), hardware.choose_device(device))
    head, logits = Head(tuple(classes), label_index), get_shared_logits(checksum, label, device)
    return TransformerClassifier(directory, backend, head, shared_logits=logits)


def _load_shared_backend(directory: Path, checksum: str, device: str) -> TransformersBackend:
    """Keep the last model for the next job of a sweep, and free it before another is loaded."""
    if (key := (directory, checksum, device)) not in _shared_backends:
        _shared_backends.clear()
        _shared_backends[key] = load_backend(directory, device)
    return _shared_backends[key]


def load_backend(directory: Path, device: str) -> TransformersBackend:
    """Load the classifier in `directory` onto `device`, with its tokenizer."""
    from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

    is_t5 = generative.is_generative(directory)
    auto_class = AutoModelForSeq2SeqLM if is_t5 else AutoModelForSequenceClassification
    if weights.is_large_bf16(directory):
        model, missing = hub.load_model(auto_class, directory, dtype=torch.bfloat16)
        weights.upcast_on_read(model)
    else:
        model, missing = hub.load_model(auto_class, directory)
    prefix = getattr(model.config, "label_prefix", None) if is_t5 else ""
    require(
        not missing and prefix is not None,
        f"The model in {directory} has no trained classification head. "
        "To fine-tune it, give it as classifier.base instead of classifier.checkpoint.",
        ModelError,
    )
    tokenizer = hub.load_tokenizer(directory)
    return TransformersBackend(
        model.requires_grad_(False).to(hardware.choose_device(device)),
        Encoder(tokenizer, get_token_limit(tokenizer, model), prefix or ""),
        generative.get_label_tokens(tokenizer, get_label_names(model.config)) if is_t5 else None,
    )


def fingerprint_classifier(model_directory: Path, label_index: int | None) -> str:
    """Return the checksum of the model in `model_directory`, and of any one label that is read."""
    checksum = hub.fingerprint_model(model_directory)
    return checksum if label_index is None else fingerprint(checksum, label_index)


class TransformerClassifier:
    def __init__(
        self,
        model_directory: Path,
        base_backend: TransformersBackend | LazyBackend,
        head: Head,
        precision: str = "fp32",
        shared_logits: SharedLogits | None = None,
    ) -> None:
        """`base_backend` runs the model of `model_directory`, and `head` reads its outputs.

        A row from `shared_logits` counts as computed, so a job's count is that of a job alone.
        """
        if isinstance(base_backend, TransformersBackend):
            base_backend = LazyBackend.from_loaded(base_backend)
        self.model_directory, self._lazy_backend, self.head = model_directory, base_backend, head
        self.classes, self.label_index = head.classes, head.label_index
        self._summary, self.device = base_backend.summary, base_backend.device
        self.unknown_token = self._summary.unknown_token
        self.dtype = hardware.choose_dtype(precision, self.device, self._summary.is_packed)
        self.fingerprint = fingerprint_classifier(model_directory, head.label_index)
        self._cache, self._shared_logits = LogitCache(), shared_logits

    @property
    def base_backend(self) -> TransformersBackend:
        return self._lazy_backend.loaded

    @property
    def embedding_size(self) -> int:
        return self.base_backend.model.get_input_embeddings().embedding_dim

    @property
    def pooled_position(self) -> int:
        return self.base_backend.pooled_position

    @property
    def mask_token(self) -> str:
        return self.base_backend.encoder.tokenizer.mask_token or self.unknown_token

    @property
    def computed_row_count(self) -> int:
        return self._cache.computed_count

    def __call__(self, texts: Sequence[str | tuple[str, str]]) -> Floats:
        return self.classify_shifted(join_inputs(texts), None)

    def get_window(self, text: str) -> range:
        if self._is_short(text):
            return range(find_editable_start(text), len(text))
        return self.base_backend.encoder.get_window(text)

    def is_truncated(self, text: str) -> bool:
        return not self._is_short(text) and self.base_backend.encoder.is_truncated(text)

    def convert_precision(self, precision: str) -> TransformerClassifier:
        """Return a classifier that shares the loaded model, or `self` if its dtype is the same."""
        other = TransformerClassifier(
            self.model_directory, self._lazy_backend, self.head, precision, self._shared_logits
        )
        return self if other.dtype == self.dtype else other

    def copy_without_cache(self) -> TransformerClassifier:
        """Return an fp32 classifier that shares the loaded model, but none of its outputs."""
        return TransformerClassifier(self.model_directory, self._lazy_backend, self.head)

    def create_reference(self) -> TransformerClassifier:
        """Return a classifier that runs transformers on each text alone."""
        return ReferenceClassifier(self)

    def measure_seconds(self, texts: Sequence[str]) -> float:
        self.compute_features(texts[:1])  # the first call prepares the weights
        start_time = time.perf_counter()
        self.compute_features(texts)  # unlike logits, these are never cached
        return time.perf_counter() - start_time

    def classify_variants(self, groups: Iterable[Variants]) -> Floats:
        return self._classify_rows(self.base_backend.encoder.stream_variants(groups), None)

    def can_estimate(self, text: str) -> bool:
        encoder = self.base_backend.encoder
        if not self._summary.is_packed or encoder.tokenizer.truncation_side != "right":
            return False
        rows = encoder.encode_untruncated(Variants(text, [UNCHANGED]))
        return bool(rows and min(count_tokens(rows[0]), encoder.limit) >= windowed.MIN_ROW_TOKENS)

    def estimate_variants(self, variants: Variants) -> Floats:
        """Return the logits of `variants`, whose base text `can_estimate` accepts."""
        encoder, backend = self.base_backend.encoder, self._backend
        with_base = Variants(variants.base, [UNCHANGED, *variants.substitutions])
        base, *rows = encoder.encode_untruncated(with_base) or []
        assert isinstance(backend, PackedEncoder)
        windows = [windowed.find_window(base, row, encoder.limit) for row in rows]
        is_estimated = np.array([window is not None for window in windows], bool)
        logits = np.empty((len(rows), len(self.classes)))
        exact_rows = encoder.truncate_rows(list(compress(rows, ~is_estimated)))
        logits[~is_estimated] = self._classify_rows(exact_rows, None)
        if is_estimated.any():
            estimator = windowed.WindowedEncoder(backend, *encoder.truncate_rows([base]))
            outputs = estimator.estimate_logits(list(filter(None, windows)))
            logits[is_estimated] = self.head.to_class_logits(outputs).numpy()
            self._cache.computed_count += len(outputs)
        return logits

    def classify_shifted(self, texts: Sequence[str], shift: Floats | None) -> Floats:
        """Return the logits of `texts` with `shift` added to every token's input embedding."""
        return self._classify_rows(self.base_backend.encoder.stream_texts(texts), shift)

    def classify_with_dropout(self, texts: Sequence[str], rate: float, seed: int) -> Floats:
        """Return the logits of `texts` under dropout at `rate`, whose draws depend on `seed`."""
        self._cache.computed_count += len(texts)
        rows = self.base_backend.encoder(texts)
        outputs = dropout.compute_dropout_logits(self._unpacked_backend, rows, rate, seed)
        return self.head.to_class_logits(outputs).numpy()

    def compute_shift_gradients(self, texts: Sequence[str], shifts: Floats, targets: Any) -> Floats:
        """Return the gradient of the cross-entropy of `targets` on `texts`, by `shifts`."""
        shift = self._to_tensor(shifts).requires_grad_()
        has_bf16 = hardware.has_fast_bf16(self.device)
        mixed = torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16)
        with mixed, hardware.disable_cudnn_attention():
            outputs = self.base_backend.compute_logits(self.base_backend.encoder(texts), shift)
        logits = self.head.to_class_logits(outputs.float())
        labels = torch.as_tensor(targets, device=self.device)
        loss = functional.cross_entropy(logits, labels, reduction="sum")
        return torch.autograd.grad(loss, shift)[0].cpu().numpy()

    def compute_features(self, texts: Sequence[str]) -> Floats:
        """Return the last hidden state from which each of `texts` is classified."""
        self._cache.computed_count += len(texts)
        rows = self.base_backend.encoder.stream_texts(texts)
        return batching.run_in_batches(self._backend.compute_features, rows, self.device).numpy()

    def _classify_rows(self, rows: Iterable[Row], shift: Floats | None) -> Floats:
        salt = 0 if shift is None else hash(shift.tobytes())
        compute = partial(self._compute_logits, shift)
        if self._shared_logits is not None:
            shared = self._shared_logits[self.dtype]
            compute = partial(shared.get_outputs, compute=compute, salt=salt)
        logits = self._cache.get_outputs(rows, compute, salt)
        return logits.reshape(len(logits), len(self.classes))

    def _compute_logits(self, shift: Floats | None, rows: Iterable[Row]) -> Floats:
        tensor = None if shift is None else self._to_tensor(shift)
        run = partial(self._backend.compute_logits, shift=tensor)
        logits = self.head.to_class_logits(batching.run_in_batches(run, rows, self.device)).numpy()
        if not np.isfinite(logits).all():
            advice = " Set precision=fp32 and fit_precision=fp32." * (self.dtype != torch.float32)
            raise ModelError(
                f"The model in {self.model_directory} gave NaN or infinity in {self.dtype}.{advice}"
            )
        return logits

    @cached_property
    def _backend(self) -> PackedEncoder | packed_t5.PackedT5 | TransformersBackend:
        model, label_tokens = self.base_backend.model, self.base_backend.label_tokens
        if self._summary.is_packed:
            return PackedEncoder(model, self.dtype)
        if label_tokens and packed_t5.is_supported(model.config):
            return packed_t5.PackedT5(model, label_tokens, self.dtype)
        return self._unpacked_backend

    @cached_property
    def _unpacked_backend(self) -> TransformersBackend:
        model = copy_with_fast_linears(self.base_backend.model, self.dtype)
        return replace(self.base_backend, model=model)

    def _is_short(self, text: str) -> bool:
        return is_short(self._summary.prefix + text, self._summary.token_limit)

    def _to_tensor(self, values: Floats) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)


class ReferenceClassifier(TransformerClassifier):
    """Runs transformers on each text alone, with no segment cache, padding or batching."""

    def __init__(self, classifier: TransformerClassifier, cache_size: int = 4096) -> None:
        encoder = replace(classifier.base_backend.encoder, caches_segments=False)
        base_backend = replace(classifier.base_backend, encoder=encoder)
        super().__init__(classifier.model_directory, base_backend, classifier.head)
        self._classify_cached = lru_cache(cache_size)(self._classify_text)

    def classify_variants(self, groups: Iterable[Variants]) -> Floats:
        return np.concatenate([self(list(variants)) for variants in groups])

    def classify_shifted(self, texts: Sequence[str], shift: Floats | None) -> Floats:
        if shift is None:
            logits = list(map(self._classify_cached, texts))
        else:
            logits = [self._classify_text(text, self._to_tensor(shift)) for text in texts]
        return np.array(logits).reshape(len(texts), len(self.classes))

    @torch.inference_mode()
    def compute_features(self, texts: Sequence[str]) -> Floats:
        states = (self.base_backend.compute_states(self.tokenize_text(text)) for text in texts)
        return (
            torch.cat([row[:, self.base_backend.pooled_position] for row in states]).cpu().numpy()
        )

    def tokenize_text(self, text: str, **options: object) -> Mapping[str, Tensor]:
        encoder = self.base_backend.encoder
        batch = [split_pair(encoder.prefix + text)]
        return encoder.tokenizer(
            batch, truncation=True, max_length=encoder.limit, return_tensors="pt", **options
        ).to(self.device)

    @torch.inference_mode()
    def _classify_text(self, text: str, shift: Tensor | None = None) -> list[float]:
        progress.count_rows(1)
        outputs = self.base_backend.run_model(self.tokenize_text(text), shift)
        return self.head.to_class_logits(outputs)[0].tolist()
