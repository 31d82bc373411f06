"""The settings that text, speech and face experiments share. conf/common.yaml explains them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from redherring.core.errors import require, require_count
from redherring.models import hardware
from redherring.tasks.seeds import SeededStage, Seeds, resolve_seed, validate_seed


@dataclass(frozen=True, kw_only=True)
class Settings:
    n: int = 100
    seed: int = 0
    seeds: Seeds = field(default_factory=Seeds)
    device: str = "auto"
    precision: str = "auto"
    shards: int = 1
    shard: int | None = None

    def __post_init__(self) -> None:
        require_count("n", self.n)
        require_count("shards", self.shards)
        validate_seed("seed", self.seed)
        if self.shard is not None:
            require_count("shard", self.shard, minimum=0)
            require(
                self.shard < self.shards,
                f"shard must be below shards, here {self.shards}, not {self.shard}.",
            )
        hardware.choose_dtype(self.precision, hardware.choose_device(self.device))  # validates both

    def get_seed(self, stage: SeededStage) -> int:
        """Return the seed of `stage`: its value in `seeds`, or else `seed`."""
        return resolve_seed({"seed": self.seed, "seeds": asdict(self.seeds)}, stage)

    def select_shard[Item](self, items: Sequence[Item]) -> list[Item]:
        """Return the part of `items` that belongs to `shard`, or all of them if it is None."""
        return list(items if self.shard is None else items[self.shard :: self.shards])
