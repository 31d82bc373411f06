"""Fine-tuning beside a plain fp32 loop: DistilBERT, the same rt texts, one epoch."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from more_itertools import chunked
from scipy.stats import sem
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from benchmarks.common import measure_time, print_table
from redherring import load_classifier
from redherring.core.types import Example
from redherring.data.named import NamedData
from redherring.data.splits import shuffle_examples
from redherring.models import hardware, hub
from redherring.training.config import TrainingConfig, read_log
from redherring.training.text import finetune_classifier

_TEXTS = 1600
# After so few steps, accuracy depends on their number. This batch holds about 32 texts too.
_TRAINING = TrainingConfig(epochs=1, max_steps=None, batch_tokens=945)


def main(scale: int) -> None:
    corpus = NamedData("rt").load()
    examples = shuffle_examples(corpus.train, seed=0)[: _TEXTS * scale]
    base = hub.locate_model("distilbert/distilbert-base-uncased", "base")
    for train in (_train_plain, _train_ours):  # imports and a GPU's start-up are not timed
        with TemporaryDirectory() as directory:
            train(base, examples[:64], Path(directory))
    texts, labels = zip(*((example.text, example.label) for example in corpus.eval), strict=True)
    rows, seconds, correct = [], [], []
    for name, train in (
        ("Plain fp32 loop, batches of 32", _train_plain),
        ("RedHerring", _train_ours),
    ):
        with TemporaryDirectory() as directory:
            duration, steps = measure_time(train, base, examples, Path(directory))
            correct.append(load_classifier(directory)(texts).argmax(axis=1) == labels)
        seconds.append(duration)
        speed = f"{len(examples) / duration:.1f}", f"{seconds[0] / duration:.2f}x"
        rows.append([name, steps, *speed, f"{correct[-1].mean():.1%}"])
    header = ["Path", "Steps", "Texts/s", "Ratio", "Accuracy"]
    print_table(f"Fine-tuning on {len(examples):,} texts", header, rows)
    gains = 100 * (correct[1].astype(float) - correct[0])
    print(f"\nPaired difference: {gains.mean():+.1f} points, give or take {1.96 * sem(gains):.1f}.")
    print("That is for one seed. Another moves either accuracy by a few points.")


def _train_ours(base: Path, examples: Sequence[Example], output_directory: Path) -> int:
    finetune_classifier(
        base,
        examples,
        ("negative", "positive"),
        _TRAINING,
        seed=0,
        device="auto",
        output_directory=output_directory,
    )
    return read_log(output_directory)["steps"]


def _train_plain(base: Path, examples: Sequence[Example], output_directory: Path) -> int:
    torch.manual_seed(0)
    device, tokenizer = hardware.choose_device("auto"), hub.load_tokenizer(base)
    model = hub.load_model(AutoModelForSequenceClassification, base)[0].to(device).train()
    batches = list(chunked(examples, 32))
    optimizer = torch.optim.AdamW(model.parameters(), _TRAINING.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in batches:
        inputs = tokenizer([e.text for e in batch], padding=True, return_tensors="pt").to(device)
        labels = torch.tensor([example.label for example in batch], device=device)
        model(**inputs, labels=labels).loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.save_pretrained(output_directory)
    hub.load_tokenizer(base).save_pretrained(output_directory)
    return len(batches)
