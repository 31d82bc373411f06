"""Training data and a short fine-tuning call on it."""

from pathlib import Path

from redherring.core.types import Example
from redherring.training.config import TrainingConfig, read_log
from redherring.training.text import finetune_classifier
from tests.support import tiny

EXAMPLES = [
    Example(index, f"{' '.join(example.text.split()[:3])} {('bad', 'good')[index % 2]}", index % 2)
    for index, example in enumerate(tiny.DEMO.train)
]
TRAIN_EXAMPLES, TEST_EXAMPLES = EXAMPLES[:300], EXAMPLES[300:]
LEARNING_RATE = 1e-2


def finetune_model(base, output_name, step_count, device="auto"):
    """Fine-tune `base` into the directory `output_name`, and return its path."""
    output_directory = Path(output_name).resolve()
    output_directory.mkdir(exist_ok=True)
    training = TrainingConfig(LEARNING_RATE, epochs=20, max_steps=step_count, batch_tokens=512)
    arguments = Path(base), TRAIN_EXAMPLES, tiny.SENTIMENTS, training
    finetune_classifier(*arguments, seed=0, device=device, output_directory=output_directory)
    return output_directory


def read_curves(model_directory):
    return read_log(model_directory)["curves"]
