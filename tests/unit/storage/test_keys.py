import sys
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count

import pytest

from redherring.core.errors import ConfigError
from redherring.storage.keys import build_function_key, build_key, create_volatile_key, is_volatile

SOURCE = '''
from dataclasses import dataclass

from redherring.core.recipes import Recipe


@dataclass(frozen=True, kw_only=True)
class Base(Recipe):
    algorithm_version = 10


@dataclass(frozen=True, kw_only=True)
class Component(Base):
    """The docstring."""

    algorithm_version = 20
    name: str = "component"
    size: int = 3

    def compute_score(self):
        return 0.5  # the comment
'''
UNVERSIONED_SOURCE = SOURCE.replace("    algorithm_version = 20\n", "")


@pytest.fixture
def build_source_key(tmp_path, monkeypatch):
    """Return a function from source code to the key of its `Component`, in a new module."""
    module_numbers = count()

    def build_component_key(source, **settings):
        path = tmp_path / f"module_{next(module_numbers)}.py"
        path.write_text(source)
        spec = spec_from_file_location(path.stem, path)
        module = module_from_spec(spec)
        monkeypatch.setitem(sys.modules, path.stem, module)
        spec.loader.exec_module(module)
        return build_key(component=module.Component(**settings))

    return build_component_key


@pytest.mark.parametrize(
    ("old", "new", "keeps_key"),
    [
        pytest.param("", "", True, id="module move"),
        pytest.param("The docstring.", "Reworded.", True, id="docstring"),
        pytest.param("compute_score", "get_score", True, id="refactoring"),
        pytest.param("version = 20", "version = 21", False, id="version"),
        pytest.param("version = 10", "version = 11", False, id="base class version"),
        pytest.param("size: int = 3", "size: int = 4", False, id="default setting"),
    ],
)
def test_versioned_component_is_keyed_by_versions_and_settings(
    build_source_key, old, new, keeps_key
):
    key = build_source_key(SOURCE)
    assert not is_volatile(key)
    assert (build_source_key(SOURCE.replace(old, new)) == key) == keeps_key


@pytest.mark.parametrize(
    ("old", "new", "keeps_key"),
    [
        pytest.param("", "", True, id="module move"),
        pytest.param("# the comment", "\n\n", True, id="comment and layout"),
        pytest.param("return 0.5", "return 0.6", False, id="code"),
    ],
)
def test_unversioned_subclass_is_keyed_by_its_source(build_source_key, old, new, keeps_key):
    key = build_source_key(UNVERSIONED_SOURCE)
    assert not is_volatile(key)
    assert (build_source_key(UNVERSIONED_SOURCE.replace(old, new)) == key) == keeps_key


def test_setting_changes_the_key(build_source_key):
    assert build_source_key(SOURCE, size=4) != build_source_key(SOURCE)


def test_unversioned_class_without_a_source_file_has_a_volatile_key():
    namespace = {"__name__": "sys"}  # like a notebook, a module without a file
    exec(UNVERSIONED_SOURCE, namespace)
    assert is_volatile(build_key(component=namespace["Component"]()))


def test_key_depends_on_field_names_but_not_on_their_order():
    assert build_key(a=1, b=2) == build_key(b=2, a=1) != build_key(a=2, b=1)


def test_key_built_from_a_volatile_key_is_volatile():
    assert is_volatile(build_key(nested=[{"deep": create_volatile_key()}]))


def test_function_key_is_reusable_only_for_a_name_with_a_version():
    key = build_function_key("module:name", 1)
    assert key == build_function_key("module:name", "1") != build_function_key("module:name", 2)
    assert is_volatile(build_function_key("module:name", None))
    assert is_volatile(build_function_key(len, 1))
    with pytest.raises(ConfigError, match="cannot be empty"):
        build_function_key("module:name", " ")
