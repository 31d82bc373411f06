"""The MLflow tags that say who ran which command, at which commit."""

import getpass
import subprocess
from contextlib import suppress
from pathlib import Path

_GIT_TIMEOUT_SECONDS = 5


def build_source_tags(command: str) -> dict[str, str]:
    """Return the source tags of `command`, whose arguments may quote the data and are left out."""
    tags = {"mlflow.source.name": f"redherring {command}", "mlflow.source.type": "LOCAL"}
    with suppress(OSError):  # a container's user may have no name
        tags["mlflow.user"] = getpass.getuser()
    if commit := _find_commit(Path.cwd()) or _find_commit(Path(__file__).parent):
        tags["mlflow.source.git.commit"] = commit
    return tags


def _find_commit(directory: Path) -> str | None:
    """Return the commit of the checkout that holds `directory`, if there is one."""
    try:
        output = subprocess.check_output(
            ["git", "rev-parse", "HEAD"],
            cwd=directory,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_TIMEOUT_SECONDS,
        )
    except OSError, subprocess.SubprocessError:
        return None
    return output.decode().strip()
