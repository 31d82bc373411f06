"""Every attack, detector and defence has a config, an `algorithm_version` and a golden case."""

from functools import cache

import pytest

from tests.contract import components
from tests.contract.components import BASE_CLASSES, get_component_class, list_options
from tests.golden.cases import COMMANDS

OPTIONS = [option for group in BASE_CLASSES for option in list_options(group)]
# Their outputs are those of the user's callable, of their service and of TextAttack, and their
# cache keys hold the version of that code.
OPTIONS_WITHOUT_GOLDEN_CASE = {"detector=custom", "detector=http", "attack=textattack"}


@cache
def list_golden_options():
    """Return the options that the golden commands select, explicitly or by default."""
    configs = (components.compose_config(*command.split()) for command in COMMANDS.values())
    return {f"{group}={config[group].name}" for config in configs for group in BASE_CLASSES}


@pytest.mark.parametrize("group", BASE_CLASSES)
def test_classes_and_config_options_correspond(group):
    targets = map(get_component_class, list_options(group))
    text_targets = {cls for cls in targets if issubclass(cls, BASE_CLASSES[group])}
    assert text_targets
    assert components.find_classes(group) == text_targets


@pytest.mark.parametrize("option", OPTIONS)
def test_name_setting_equals_the_file_name(option):
    assert components.read_settings(option)["name"] == option.partition("=")[2]


@pytest.mark.parametrize("option", OPTIONS)
def test_class_declares_its_own_algorithm_version(option):
    version = vars(get_component_class(option)).get("algorithm_version")
    assert isinstance(version, int)
    assert version >= 1


@pytest.mark.parametrize("option", sorted(set(OPTIONS) - OPTIONS_WITHOUT_GOLDEN_CASE))
def test_option_has_a_golden_case(option):
    assert option in list_golden_options(), f"Add a case with {option} to tests/golden/cases.py."


def test_tables_name_only_existing_options():
    tables = (components.SMALL_SETTINGS, components.REQUIRED_PACKAGES, OPTIONS_WITHOUT_GOLDEN_CASE)
    assert set().union(*tables) <= set(OPTIONS)
