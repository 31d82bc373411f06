"""What our classifiers are timed against: ONNX Runtime, transformers and a matrix product."""

import copy
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from benchmarks.common import measure_time
from redherring.core.types import Floats
from redherring.models import hardware, hub
from redherring.models.backends.linear import FastLinear

type Forward = Callable[[dict[str, np.ndarray]], torch.Tensor]
BASES = {
    "DistilBERT": "distilbert/distilbert-base-uncased",
    "BERT": "google-bert/bert-base-uncased",
    "RoBERTa": "FacebookAI/roberta-base",
    "ALBERT": "albert/albert-base-v2",
    "T5": "google-t5/t5-small",
}
_INPUTS = ["input_ids", "attention_mask"]


def save_with_head(base: str, output_directory: Path) -> tuple[Any, Any]:
    """An untrained head is as fast as a trained one."""
    directory, is_t5 = hub.locate_model(base, "base"), "t5" in base
    auto_class = AutoModelForSeq2SeqLM if is_t5 else AutoModelForSequenceClassification
    model, _ = hub.load_model(auto_class, directory, id2label={0: "negative", 1: "positive"})
    model.config.label_prefix = ""
    tokenizer = hub.load_tokenizer(directory)
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
    return model, tokenizer


def classify_sorted(forward: Forward, tokenizer: Any, size: int, texts: Sequence[str]) -> Floats:
    """Run `forward` on sorted batches of `size` texts, and wait for the device only at the end."""
    ids = tokenizer(list(texts), truncation=True, max_length=512, return_attention_mask=False)
    lengths = np.array(list(map(len, ids["input_ids"])))
    order, logits = lengths.argsort(), []
    for start in range(0, len(texts), size):
        indices = order[start : start + size]
        is_real = np.arange(lengths[indices].max()) < lengths[indices, None]
        padded = np.full(is_real.shape, tokenizer.pad_token_id)  # tokenizer.pad is far slower
        padded[is_real] = np.fromiter(chain(*(ids["input_ids"][i] for i in indices)), np.int64)
        logits.append(forward({"input_ids": padded, "attention_mask": is_real.astype(np.int64)}))
    return torch.cat(logits).float().cpu().numpy()[order.argsort()]


def wrap_onnx(model: Any, directory: Path) -> Forward:
    import onnxruntime

    example = torch.full((2, 5), 7), torch.tensor([[1, 1, 1, 0, 0], [1] * 5])
    axes = {name: {0: "rows", 1: "tokens"} for name in _INPUTS}
    path = directory / "model.onnx"
    torch.onnx.export(model, example, path, input_names=_INPUTS, dynamic_axes=axes, dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows what follows
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: torch.from_numpy(session.run(None, batch)[0])


def wrap_transformers(
    model: Any, tokenizer: Any, device: torch.device, is_compiled: bool = False
) -> Forward:
    model = copy.deepcopy(model).to(
        device, torch.float32 if device.type == "cpu" else torch.bfloat16
    )
    words = tokenizer.convert_tokens_to_ids(["\u2581negative", "\u2581positive"])
    run = torch.compile(model, dynamic=True) if is_compiled else model

    @torch.inference_mode()
    @hardware.disable_cudnn_attention()  # or the peer would spend its time planning kernels
    def forward(batch: dict[str, np.ndarray]) -> torch.Tensor:
        inputs = {name: hardware.to_device(batch[name], device) for name in _INPUTS}
        if not model.config.is_encoder_decoder:
            return run(**inputs).logits
        start = torch.zeros_like(inputs["input_ids"][:, :1])
        return run(**inputs, decoder_input_ids=start).logits[:, 0, words]

    return forward


def measure_matrix_rate(precision: str) -> float:
    """Return the best FLOP/s of a product of the shape of BERT's largest."""
    device = hardware.choose_device("auto")
    dtype = hardware.choose_dtype(precision, device, fits_fp16=True)
    count = 768 if device.type == "cpu" else 65536
    layer = FastLinear(torch.nn.Linear(768, 3072, device=device), dtype=dtype)
    rows = torch.randn(count, 768, device=device, dtype=dtype)
    repeats = 1 if device.type == "cpu" else 20  # so that waiting for a GPU is not timed

    def multiply_rows() -> float:
        return [layer(rows)[0, 0].clone() for _ in range(repeats)][-1].item()

    return 2 * repeats * count * 768 * 3072 / min(measure_time(multiply_rows)[0] for _ in range(50))
