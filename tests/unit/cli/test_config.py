import pytest
from hydra import compose, initialize_config_dir

from redherring.cli.config import build_experiment, get_config_directory, resolve_settings
from tests.unit.core.test_validation import UserDetector


def compose_settings(*overrides):
    with initialize_config_dir(str(get_config_directory())):
        return resolve_settings(compose("attack", list(overrides)))


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [("no", False), ("off", False), ("'false'", False), ("0", False), ("Yes", True), ("on", True)],
)
def test_every_boolean_setting_is_parsed(spelling, expected):
    keys = ["tracking.log_texts", "tracking.enabled", "check_classifier", "attack.guard"]
    settings = compose_settings(*(f"{key}={spelling}" for key in keys))
    experiment = build_experiment(settings)
    assert settings["tracking"]["log_texts"] is settings["tracking"]["enabled"] is expected
    assert experiment.check_classifier is experiment.attack.guard is expected


def test_user_component_is_validated_from_its_annotations():
    overrides = [
        f"detector._target_={UserDetector.__module__}.UserDetector",
        "+detector.is_strict=off",
    ]
    overrides += ["+detector.switches=[no,yes]", "+detector.weights={a:'0.5'}"]
    overrides += ["+detector.path=a/b", "+detector.scorer=x", "+detector.client=y"]
    expected = UserDetector(
        is_strict=False,
        switches=[False, True],
        weights={"a": 0.5},
        path="a/b",
        scorer="x",
        client="y",
    )
    assert build_experiment(compose_settings(*overrides)).detector == expected


def test_string_settings_take_integers_and_boolean_labels():
    overrides = ["dataset=file", "dataset.path=2024", "dataset.columns=[0,1]"]
    settings = compose_settings(*overrides, "attack.source_label=true")
    assert (settings["dataset"]["path"], settings["dataset"]["columns"]) == ("2024", ["0", "1"])
    assert settings["attack"]["source_label"] == "true"
