"""`redherring cache` and `redherring cache prune`."""

from argparse import Namespace
from collections.abc import Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from redherring.core.errors import require, require_choice

if TYPE_CHECKING:
    from redherring.storage.cache_pruning import EntryUsage

_SECONDS_PER_DAY = timedelta(days=1).total_seconds()


def add_cache_command(commands: Any) -> None:
    """Add `cache` to `commands`, the result of `ArgumentParser.add_subparsers`."""
    purpose = "list the cache by stage, or prune it"
    cache_parser = commands.add_parser("cache", help=purpose, description=purpose)
    cache_parser.set_defaults(handler=_print_cache_usage)

    purpose = "remove cache entries, except fine-tuned models and those that a job is using"
    prune_parser = cache_parser.add_subparsers().add_parser(
        "prune", help=purpose, description=purpose
    )
    prune_parser.set_defaults(handler=_prune_cache)
    prune_parser.add_argument(
        "--stage",
        dest="stages",
        action="extend",
        nargs="+",
        default=[],
        metavar="STAGE",
        help="only these stages; `classifiers` removes fine-tuned models, which saved runs need",
    )
    prune_parser.add_argument(
        "--older-than",
        type=float,
        default=0,
        metavar="DAYS",
        help="only entries that were last used at least this many days ago",
    )
    prune_parser.add_argument(
        "--dry-run", action="store_true", help="show what would be removed, and remove nothing"
    )


def _print_cache_usage(_: Namespace) -> None:
    from redherring.storage.cache import get_cache_root
    from redherring.storage.cache_pruning import list_entries, list_stages

    if usages := list_entries(list_stages()):
        print(f"The cache in {get_cache_root()}:")
        _print_stage_table(usages)
    else:
        print(f"The cache in {get_cache_root()} is empty.")


def _prune_cache(arguments: Namespace) -> None:
    from redherring.storage.cache_pruning import MODEL_STAGE, list_entries, list_stages, prune_cache

    days, stages = arguments.older_than, sorted(set(arguments.stages))
    require(days >= 0, f"--older-than must be a number of days of at least 0, not {days}.")
    if existing_stages := list_stages():
        for stage in stages:
            require_choice("--stage", stage, existing_stages)
    result = prune_cache(stages, days * _SECONDS_PER_DAY, arguments.dry_run)

    if result.removed:
        print("Would remove:" if arguments.dry_run else "Removed:")
        _print_stage_table(result.removed)
    else:
        print("Nothing to remove.")
    if result.in_use:
        print(f"Kept, in use by a running job: {_format_total(result.in_use)}.")
    if not stages and (models := list_entries([MODEL_STAGE])):
        print(
            f"Kept the fine-tuned models, which saved runs need: {_format_total(models)}. "
            f"`--stage {MODEL_STAGE}` removes them."
        )


def _print_stage_table(usages: Sequence[EntryUsage]) -> None:
    from more_itertools import map_reduce

    usages_by_stage = map_reduce(usages, lambda usage: usage.entry.stage)
    width = max(map(len, ["stage", *usages_by_stage]))
    print(f"{'stage':{width}}  entries        size  last used")
    for stage, group in [*sorted(usages_by_stage.items()), ("total", usages)]:
        last_used = date.fromtimestamp(max(usage.last_used for usage in group))
        print(f"{stage:{width}}  {len(group):7}  {_format_size(group):>10}  {last_used}")


def _format_total(usages: Sequence[EntryUsage]) -> str:
    noun = "entry" if len(usages) == 1 else "entries"
    return f"{len(usages)} {noun}, {_format_size(usages)}"


def _format_size(usages: Sequence[EntryUsage]) -> str:
    from rich.filesize import decimal

    return decimal(sum(usage.size_bytes for usage in usages))
