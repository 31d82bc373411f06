"""Prints each benchmark's table as Markdown. Run it with nothing else running."""

from argparse import ArgumentParser
from importlib import import_module

from redherring.cli.logging_config import silence_libraries

SECTIONS = (
    *("classifiers", "precision", "host", "wdr_rows", "search", "pwws", "loop", "finetuning"),
    *("demo", "sweep", "screening", "growth", "features", "speech"),
)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the numbers of texts")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    silence_libraries()
    for section in arguments.sections or SECTIONS:
        import_module(f"benchmarks.{section}").main(arguments.scale)


main()
