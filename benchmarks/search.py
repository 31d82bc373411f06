"""A whole attack on sst2 with default settings, beside the release, each from an empty cache."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.baseline import PROJECT_DIRECTORY, RELEASE, check_out_release, run_python
from benchmarks.common import measure_time, print_table
from redherring.models import hardware

# Nothing that these switch off takes part in the search.
_SETTINGS = ("dataset=sst2", "guard=null", "bertscore=null", "tracking.enabled=false")


def main(scale: int) -> None:
    text_count = 8 * scale if hardware.choose_device("auto").type == "cpu" else 872
    with check_out_release() as release:
        after, before = (_run_attack(path, text_count) for path in (PROJECT_DIRECTORY, release))
    rows = [
        [
            name,
            f"{metrics['success_rate']:.1%}",
            f"{metrics['classifier_rows']:,.0f}",
            f"{metrics['search_seconds']:.1f}",
            f"{before['search_seconds'] / metrics['search_seconds']:.1f}x",
            f"{metrics['command_seconds']:.0f}",
        ]
        for name, metrics in ((RELEASE, before), ("Now", after))
    ]
    header = ["Version", "Success rate", "Rows a text", "Search, s", "Ratio", "Whole command, s"]
    print_table(f"RedHerring against WDR on {text_count} texts", header, rows)


def _run_attack(source_directory: Path, text_count: int) -> dict[str, float]:
    command = "-m", "redherring", "attack", *_SETTINGS, f"n={text_count}", "hydra.run.dir=run"
    with TemporaryDirectory() as directory:
        seconds, _ = measure_time(run_python, source_directory, Path(directory), *command)
        result = json.loads(Path(directory, "run", "result.json").read_bytes())
    return result["metrics"] | {"command_seconds": seconds}
