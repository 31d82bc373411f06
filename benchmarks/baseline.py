"""Runs code in this version and in the released one, each in a process of its own."""

import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

RELEASE = "0126a8a"
PROJECT_DIRECTORY = Path(__file__).resolve().parents[1]


@contextmanager
def check_out_release() -> Iterator[Path]:
    """Yield the released sources: BENCHMARK_BASELINE if it is set, or else a copy from git."""
    if directory := os.environ.get("BENCHMARK_BASELINE"):
        yield Path(directory).resolve()
        return
    with TemporaryDirectory() as directory:
        archive = Path(directory, "release.tar")
        subprocess.run(
            ["git", "archive", "-o", archive, RELEASE], cwd=PROJECT_DIRECTORY, check=True
        )
        with tarfile.open(archive) as sources:
            sources.extractall(directory)
        yield Path(directory)


def run_python(source_directory: Path, work_directory: Path, *arguments: object) -> str:
    """Run Python on the `redherring` in `source_directory`, with a cache in `work_directory`."""
    path = os.pathsep.join([str(source_directory), os.environ.get("PYTHONPATH", "")])
    environment = {"PYTHONPATH": path, "REDHERRING_CACHE": str(work_directory / "cache")}
    if data_directory := os.environ.get("REDHERRING_DATA"):
        environment["REDHERRING_DATA"] = str(Path(data_directory).resolve())
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(
        command, cwd=work_directory, env=os.environ | environment, capture_output=True, text=True
    )
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{process.stderr}")
    return process.stdout
