"""`make demo` after its downloads, and a fully cached repeat of a run, beside the release."""

import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baseline import PROJECT_DIRECTORY, RELEASE, check_out_release, run_python
from benchmarks.common import measure_time, print_table

_REPEAT_COUNT = 3


def main(_scale: int) -> None:
    with check_out_release() as release:
        before, after = map(_time_commands, (release, PROJECT_DIRECTORY), strict=True)
    jobs = zip(("`make demo`", "A cached repeat of `attack.py`"), before, after, strict=True)
    rows = ([job, f"{old:.1f}", f"{new:.1f}", f"{old / new:.1f}x"] for job, old, new in jobs)
    print_table("A first result", ["Job", f"{RELEASE}, s", "Now, s", "Ratio"], rows)


def _time_commands(source_directory: Path) -> tuple[float, float]:
    make = ["make", "--just-print", "--no-print-directory", "demo"]
    recipe = subprocess.check_output(make, cwd=source_directory, text=True).splitlines()[-1]
    _, script, *arguments = shlex.split(recipe)
    with TemporaryDirectory() as name:
        directory = Path(name)
        shutil.copytree(source_directory / "examples", directory / "examples")
        command = run_python, source_directory, directory, source_directory / script
        demo_seconds, _ = measure_time(*command, *arguments)
        measure_time(*command)  # fills the cache, unless this is the demo's command
        return demo_seconds, min(measure_time(*command)[0] for _ in range(_REPEAT_COUNT))
