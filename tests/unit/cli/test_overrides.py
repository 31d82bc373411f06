from pathlib import Path

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from redherring.cli.overrides import build_shard_sweep, normalize_arguments


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("dataset.labels=[négatif,positif]", ["négatif", "positif"]),
        ("dataset.labels=[not toxic, très toxique ,l'été]", ["not toxic", "très toxique", "l'été"]),
        ("dataset.labels=['a, b',é]", ["a, b", "é"]),
        ("dataset.path=l'été=1.csv", "l'été=1.csv"),
        ("detector.version=1.10", "1.10"),
        ("tracking.experiment=1e3", "1e3"),
        ("detector.threshold=1.10", 1.1),
    ],
)
def test_value_is_parsed_as_the_user_wrote_it(argument, expected):
    [override] = OverridesParser.create().parse_overrides(normalize_arguments([argument]))
    assert override.value() == expected


def test_swept_group_is_preceded_by_its_first_option():
    arguments = ["-m", "attack=pwws,random", "seed=0,1"]
    assert normalize_arguments(arguments) == ["-m", "attack=pwws", *arguments[1:]]


def test_sweep_directory_becomes_absolute():
    assert normalize_arguments(["hydra.sweep.dir=a"]) == [f"hydra.sweep.dir={Path.cwd() / 'a'}"]


def test_shard_count_expands_to_a_sweep_unless_a_shard_is_selected():
    assert build_shard_sweep(["n=5", "shards=3"])[:3] == ["--multirun", "n=5", "shard=range(3)"]
    for arguments in (["shards=3", "shard=0"], ["shards=1"], ["shards=x"], []):
        assert build_shard_sweep(arguments) is None
