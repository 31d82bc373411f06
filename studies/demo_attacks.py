"""Writes the attack log of `make demo`: PWWS's successes on the demo's fit texts."""

import csv
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.common import compose_experiment
from redherring.attacks.pwws import PWWS
from redherring.tasks.text.setup import prepare_run

LOG_PATH = Path(__file__).parents[1] / "examples" / "demo_attacks.csv"


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    setup = prepare_run(compose_experiment("bertscore=null"))
    examples = setup.sampler.draw_fit(setup.experiment.n_fit)
    records = setup.runner.run_attack(PWWS(), examples, None, "PWWS on fit texts").records
    with LOG_PATH.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["original_text", "perturbed_text", "ground_truth_output"])
        writer.writerows((r.input_before, r.input_after, r.label) for r in records if r.is_success)


if __name__ == "__main__":
    main()
