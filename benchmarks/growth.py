"""How time and peak memory grow, through the command line. Needs Linux."""

from collections.abc import Iterator

from benchmarks.common import SST2_DISTILBERT, print_table, run_command, use_prerequisite_cache

_SMALL_RUN = ("dataset=sst2", "n_score=0", "attack.budget=5")


def main(scale: int) -> None:
    print_table("Growth", ["Command", "Seconds", "Peak GB"], _measure_commands(scale))


def _measure_commands(scale: int) -> Iterator[list[str]]:
    def measure_command(*arguments: str) -> list[str]:
        with use_prerequisite_cache() as directory:
            usage = run_command(directory, "attack", *arguments)
        label = " ".join(arguments).replace(SST2_DISTILBERT, "...")
        return [f"`{label}`", f"{usage.seconds:.0f}", f"{usage.gigabytes:.2f}"]

    with use_prerequisite_cache() as directory:
        run_command(
            directory, "train", "-m", "dataset=sst2", "detector=wdr,fgws,uapad", "n_score=0"
        )
    for n in (16 * scale, 160 * scale):
        yield measure_command(*_SMALL_RUN, "detector=fgws", f"n={n}")
    for detector in ("wdr", "fgws", "uapad"):
        yield measure_command(*_SMALL_RUN, f"detector={detector}", "n=2", "attack=guided")
    # A new budget for each job, so that none is answered from the cache.
    sweep = "detector=wdr,fgws,uapad", "n=2", "attack=guided", "attack.budget=2,3,4,5"
    yield measure_command("-m", *_SMALL_RUN[:2], *sweep)
    yield measure_command(
        *("dataset=imdb", f"classifier.checkpoint={SST2_DISTILBERT}", "check_classifier=false"),
        *("detector=rsv", "attack=guided", "attack.budget=2", "n=2", "n_score=0"),
    )
