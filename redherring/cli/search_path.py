"""Where Hydra looks for YAML files: this package, the working directory, then installed plugins."""

from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from hydra.core.config_search_path import ConfigSearchPath
from hydra.plugins.search_path_plugin import SearchPathPlugin

from redherring.core.progress import logger

ENTRY_POINT_GROUP = "redherring.plugins"
_CONFIG_DIRECTORY = "conf"


class UserConfigSearchPath(SearchPathPlugin):
    """Appends absolute directories, since a launcher may compose a job's config elsewhere."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for provider, directory in _find_user_config_directories():
            search_path.append(provider, f"file://{directory}")


def _find_user_config_directories() -> Iterator[tuple[str, Path]]:
    if (directory := Path.cwd() / _CONFIG_DIRECTORY).is_dir():
        yield "working directory", directory
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        if plugin_directory := _find_plugin_config_directory(entry_point):
            yield entry_point.name, plugin_directory
        else:  # commands that do not use this plugin must still run
            logger.warning(
                f"Warning: the {ENTRY_POINT_GROUP} entry point {entry_point.name} is skipped: "
                f"{entry_point.value} is not a package with a {_CONFIG_DIRECTORY} directory."
            )


def _find_plugin_config_directory(entry_point: EntryPoint) -> Path | None:
    """Locate it without importing the package, which may be slow or fail."""
    package_name, *subpackages = entry_point.module.split(".")
    spec = find_spec(package_name)
    locations = (spec and spec.submodule_search_locations) or []
    directories = (Path(root, *subpackages, _CONFIG_DIRECTORY).absolute() for root in locations)
    return next(filter(Path.is_dir, directories), None)
