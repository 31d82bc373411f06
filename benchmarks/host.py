"""The rows a second that Python can feed a model that costs nothing, beside the release."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baseline import PROJECT_DIRECTORY, RELEASE, check_out_release, run_python
from benchmarks.common import print_table

_WORKER = Path(__file__).with_name("host_worker.py")


def main(scale: int) -> None:
    with check_out_release() as release:
        before, after = (_run_worker(sources, scale) for sources in (release, PROJECT_DIRECTORY))
    header = ["Job", "Rows", "Same results", f"{RELEASE}, rows/s", "Now, rows/s", "Ratio"]
    print_table("With a model that costs nothing", header, _compare_jobs(before, after))


def _run_worker(source_directory: Path, scale: int) -> dict[str, dict]:
    with TemporaryDirectory() as directory:
        return json.loads(run_python(source_directory, Path(directory), _WORKER, scale))


def _compare_jobs(before: dict[str, dict], after: dict[str, dict]) -> Iterator[list[object]]:
    for job, old in before.items():
        old_rate, rate = (side["rows"] / side["seconds"] for side in (old, after[job]))
        rates = f"{old_rate:,.0f}", f"{rate:,.0f}", f"{rate / old_rate:.1f}x"
        yield [job, f"{after[job]['rows']:,}", old["digest"] == after[job]["digest"], *rates]
