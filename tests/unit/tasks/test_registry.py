import sys

import pytest

from redherring.core.errors import ConfigError
from redherring.tasks.registry import MODALITIES, get_modality, get_task


@pytest.mark.parametrize("modality", MODALITIES)
def test_experiment_type_belongs_to_its_modality(modality):
    experiment_type = get_task(modality).experiment_type
    assert experiment_type.__module__.startswith(f"redherring.tasks.{modality}.")
    assert get_modality(f"{experiment_type.__module__}.{experiment_type.__name__}") == modality


def test_class_outside_the_package_belongs_to_text():
    assert get_modality("my_package.speech.Detector") == "text"


@pytest.mark.parametrize(("modality", "module"), [("speech", "jiwer"), ("face", "PIL")])
def test_missing_extra_error_gives_the_install_command(modality, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"pip install '\.\[{modality}\]'"):
        get_task(modality)


def test_unknown_modality_error_lists_the_choices():
    with pytest.raises(ConfigError, match="text, speech, face"):
        get_task("video")
