"""`dataset=sst2 detector=wdr,fgws` in fp32 from an empty cache, beside the release."""

import json
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baseline import PROJECT_DIRECTORY, RELEASE, check_out_release, run_python
from benchmarks.common import measure_time, print_table

_DETECTORS = ("wdr", "fgws")
_SWEEP = ("-m", "dataset=sst2", f"detector={','.join(_DETECTORS)}", "hydra.sweep.dir=runs")
_TEXT_COUNT = 25  # --scale 4 gives the default sizes


def main(scale: int) -> None:
    sizes = f"n={_TEXT_COUNT * scale}", f"n_fit={4 * _TEXT_COUNT * scale}"
    with check_out_release() as release:
        rows = (
            [name, *_run_sweep(path, sizes)]
            for name, path in (("Now", PROJECT_DIRECTORY), (RELEASE, release))
        )
        columns = (f"{d}, {metric}" for d in _DETECTORS for metric in ("success", "AUROC"))
        print_table(f"A sweep with {' '.join(sizes)}", ["Version", "Seconds", *columns], rows)


def _run_sweep(source_directory: Path, sizes: tuple[str, ...]) -> list[str]:
    command = "-m", "redherring", "attack", *_SWEEP, *sizes, "precision=fp32", "fit_precision=fp32"
    with TemporaryDirectory() as directory:
        seconds, _ = measure_time(run_python, source_directory, Path(directory), *command)
        paths = sorted(Path(directory).glob("runs/*/result.json"))
        results = [json.loads(path.read_bytes()) for path in paths]
    metrics = (result["metrics"] for result in results)
    cells = ((f"{m['successes']} of {m['eligible']}", f"{m['auroc']:.2f}") for m in metrics)
    return [f"{seconds:.0f}", *chain.from_iterable(cells)]
