"""Runs train, attack and defend through Hydra."""

import os
import sys
from collections.abc import Sequence

import hydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from redherring.cli.config import get_config_directory
from redherring.cli.job import run_job
from redherring.cli.overrides import build_shard_sweep, normalize_arguments
from redherring.cli.search_path import UserConfigSearchPath
from redherring.core.errors import ConfigError, get_first_line, require_choice
from redherring.tracking.worker_client import stop_worker


def launch_hydra(command: str, arguments: Sequence[str]) -> None:
    """Run `command` with the command-line `arguments`, as one job or as a sweep."""
    Plugins.instance().register(UserConfigSearchPath)
    arguments = normalize_arguments(arguments)
    try:
        if shard_sweep := build_shard_sweep(arguments):
            _run_hydra(command, shard_sweep)
        _run_hydra(command, arguments)  # after shards, this finds every text in the cache
    finally:
        stop_worker()


def _run_hydra(command: str, arguments: Sequence[str]) -> None:
    @hydra.main(str(get_config_directory()), command)
    def run_command(config: DictConfig) -> None:
        run_job(command, config)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise its errors instead of printing them
    sys.argv = [f"redherring {command}", *arguments]
    try:
        run_command()
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if error.options:
            require_choice(group, name, error.options)
        raise ConfigError(get_first_line(error)) from None
    except (HydraException, OmegaConfBaseException) as error:
        reason = get_first_line(error).rstrip(".")
        advice = "`--help` lists the groups and settings."
        if reason.startswith("Ambiguous value"):
            advice = "Add -m to sweep over the values, or quote one that has a comma."
        raise ConfigError(f"{reason}. {advice}") from None
