"""The seed of each stage of a run."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from redherring.core.errors import require, require_count

type SeededStage = Literal["sample", "train", "fit", "attack"]


@dataclass(frozen=True, kw_only=True)
class Seeds:
    """The `seeds` section. A stage whose value is None uses the run's `seed`."""

    sample: int | None = None
    train: int | None = None
    fit: int | None = None
    attack: int | None = None

    def __post_init__(self) -> None:
        for stage, seed in asdict(self).items():
            if seed is not None:
                validate_seed(f"seeds.{stage}", seed)


def validate_seed(setting: str, seed: int) -> None:
    """Raise ConfigError, naming `setting`, unless every library accepts `seed`."""
    require_count(setting, seed, minimum=0)
    require(seed < 2**32, f"{setting} must be below 2**32, not {seed}.")


def resolve_seed(config: Mapping[str, Any], stage: SeededStage) -> int:
    """Return the seed of `stage` under a run's `config`, which may have no `seeds` section."""
    seed = config.get("seeds", {}).get(stage)
    return config["seed"] if seed is None else seed
