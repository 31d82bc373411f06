"""What the benchmarks and studies share."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from hydra import compose, initialize_config_dir

from redherring.cli.config import build_experiment, get_config_directory, resolve_settings
from redherring.data.named import NamedData
from redherring.data.splits import shuffle_examples
from redherring.storage import cache

SST2_DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LENGTHS = ("rt", "ag_news", "imdb")
"""Short, medium and long texts."""


def compose_experiment(*overrides: str) -> Any:
    """Return the experiment that the command line would build from `overrides`."""
    with initialize_config_dir(str(get_config_directory())):
        settings = resolve_settings(compose("attack", list(overrides)))
    return build_experiment(settings)


def measure_time[Result](function: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """Return the seconds that `function` takes on `arguments`, and its result."""
    start = time.perf_counter()
    output = function(*arguments)
    return time.perf_counter() - start, output


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in chain([header, ["---"] * len(header)], rows):
        yield f"| {' | '.join(map(str, row))} |"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `title`, `header` and each of `rows` as soon as it is measured."""
    for line in chain([f"\n### {title}\n"], format_markdown_table(header, rows)):
        print(line, flush=True)


def load_training_texts(dataset: str) -> list[str]:
    """Return the training texts of `dataset`, on which nothing was tuned for speed."""
    return [example.text for example in shuffle_examples(NamedData(dataset).load().train, seed=1)]


@contextmanager
def use_prerequisite_cache() -> Iterator[Path]:
    """Yield a temporary directory, with a cache of models and detectors but of no texts."""
    with TemporaryDirectory() as directory:
        cache_root, temporary_root = (
            cache.get_cache_root(),
            Path(directory, "cache", cache.get_cache_root().name),
        )
        temporary_root.mkdir(parents=True)
        for stage in ("classifiers", "detectors", "vectors", "nltk_data"):
            (cache_root / stage).mkdir(parents=True, exist_ok=True)
            (temporary_root / stage).symlink_to(cache_root / stage)
        with patch.dict(os.environ, REDHERRING_CACHE=str(temporary_root.parent)):
            yield Path(directory)


class Usage(NamedTuple):
    seconds: float
    gigabytes: float


def run_command(directory: Path, *arguments: object) -> Usage:
    """Run `redherring` with `arguments` in `directory`. Return its time and peak memory."""
    command = [sys.executable, "-m", "redherring", *map(str, arguments)]
    with (directory / "output.txt").open("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)
        peak = 0
        # Polled, since the peak that the system reports for a child includes this process's own.
        while process.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                if match := re.search(r"VmHWM:\s*(\d+)", status):
                    peak = int(match[1])
            time.sleep(0.05)
        output.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{output.read()}")
    return Usage(time.perf_counter() - start, peak * 1024 / 1e9)
