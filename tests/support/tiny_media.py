"""Synthetic audio and images, and tiny random models, for the speech and face tests."""

import json

import numpy as np
import torch
import transformers as hf
from PIL import Image

from redherring.storage.files import write_json

IMAGE_SIZE = [40, 48]


def create_tone(sample_rate=16_000, seconds=0.3):
    """Return a sine wave of 440 Hz with the amplitude 0.1."""
    return 0.1 * np.sin(2 * np.pi * 440 * np.arange(round(sample_rate * seconds)) / sample_rate)


def save_recognizer(model_directory):
    """Save a wav2vec 2.0 model with the alphabet HINO, and return its path as a string."""
    tokens, vocabulary_path = ["<pad>", "<unk>", "|", *"HINO"], model_directory / "vocab.json"
    vocabulary_path.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    tokenizer = hf.Wav2Vec2CTCTokenizer(vocabulary_path, bos_token=None, eos_token=None)
    tokenizer.save_pretrained(model_directory)
    hf.Wav2Vec2FeatureExtractor().save_pretrained(model_directory)
    config = hf.Wav2Vec2Config(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[32, 32],
        conv_kernel=[40, 20],
        conv_stride=[20, 16],
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
    )
    torch.manual_seed(0)
    model = hf.Wav2Vec2ForCTC(config)
    model.lm_head.weight.data.normal_(0, 1)
    model.save_pretrained(model_directory)
    return str(model_directory)


def save_people(directory):
    """Save seven noise images for each of three people, who differ in one colour channel."""
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["ann", "<b>", "cy"]):
        (directory / name).mkdir(parents=True)
        for index in range(7):
            pixels = rng.uniform(100, 140, (*IMAGE_SIZE[::-1], 3)) + 8 * np.eye(3)[channel]
            Image.fromarray(pixels.astype(np.uint8)).save(directory / name / f"{index}.PNG")
    return directory


def save_image_classifier(model_directory, **config_options):
    """Save a one-block ResNet, and return `model_directory`."""
    torch.manual_seed(0)
    config = hf.ResNetConfig(
        embedding_size=16, hidden_sizes=[16], depths=[1], layer_type="basic", **config_options
    )
    hf.ResNetForImageClassification(config).save_pretrained(model_directory)
    normalization = {"image_mean": [0.5] * 3, "image_std": [0.2] * 3}
    write_json(model_directory / "preprocessor_config.json", normalization)
    return model_directory
