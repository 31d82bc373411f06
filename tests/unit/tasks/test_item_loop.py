from dataclasses import dataclass, field

import pytest

from redherring.storage.run_result import Run
from redherring.tasks.item_loop import attack_items, find_item_mismatches
from redherring.tasks.item_records import ItemRecord


class SizeRecord(ItemRecord):
    size: int
    seconds: float


@dataclass
class RepeatAttack:
    """Its result is `size` bytes."""

    size: int
    searched_sizes: list[int] = field(default_factory=list)

    def get_cache_fields(self):
        return {"size": self.size}

    def search(self):
        if self.size < 0:
            raise KeyboardInterrupt
        self.searched_sizes.append(self.size)
        return {"attacked.bin": b"x" * self.size}

    def evaluate_files(self, files, search_seconds):
        size = len(files["attacked.bin"])
        return SizeRecord(id=self.size, name=f"item {self.size}", size=size, seconds=search_seconds)

    def render_previews(self, files):
        return {"preview.txt": files["attacked.bin"].upper()}


def test_media_are_named_by_id_and_role():
    [record], media = attack_items("test", [RepeatAttack(2)])
    assert record.to_json()["media"] == {"attacked": "2-attacked.bin", "preview": "2-preview.txt"}
    assert media == {"2-attacked.bin": b"xx", "2-preview.txt": b"XX"}


def test_interrupted_loop_resumes_after_the_last_finished_item():
    searched_sizes = []
    with pytest.raises(KeyboardInterrupt):
        attack_items("test", [RepeatAttack(size, searched_sizes) for size in (1, -1)])
    attacks = [RepeatAttack(size, searched_sizes) for size in (1, 2)]
    assert attack_items("test", attacks) == attack_items("test", attacks)
    assert searched_sizes == [1, 2]


def test_mismatch_names_the_item_the_field_and_both_values():
    records, media = attack_items("test", [RepeatAttack(1), RepeatAttack(2)])
    run = Run("attack", {}, media=media | {"2-attacked.bin": b"xxx"})

    def recompute_record(record, files):
        return RepeatAttack(record.id).evaluate_files(files, record.seconds)

    mismatches = list(find_item_mismatches(run, records, recompute_record))
    assert mismatches == ["item 2, size: stored 2, recomputed 3."]
