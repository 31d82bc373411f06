"""Names a run's classifier after the model that it uses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

# The model that each option in conf/classifier is named after. `audit` uses "transformer".
_MODEL_BY_OPTION = {
    "albert": "albert/albert-base-v2",
    "bert": "google-bert/bert-base-uncased",
    "dinov2": "facebook/dinov2-small",
    "distilbert": "distilbert/distilbert-base-uncased",
    "resnet": "microsoft/resnet-50",
    "roberta": "FacebookAI/roberta-base",
    "t5": "google-t5/t5-small",
    "wav2vec2": "facebook/wav2vec2-base-960h",
    "transformer": "",
}


def get_classifier_name(settings: Mapping[str, Any]) -> str:
    """Return `settings["name"]`, unless that is a built-in option whose model was replaced.

    The name is then the hub id, or the last two components of the directory's path.
    """
    name, model = settings["name"], settings.get("checkpoint") or settings.get("base")
    if name not in _MODEL_BY_OPTION or not model:
        return name
    default_model = _MODEL_BY_OPTION[name]
    if model in (default_model, *(settings.get("published") or {}).get(default_model, {}).values()):
        return name
    directory = Path(model).expanduser().resolve()
    return f"{directory.parent.name}/{directory.name}" if directory.is_dir() else model
