"""Insertions stored as references into the data sets, so that no source text is redistributed."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from redherring.core.edits import Edit, Edited
from redherring.core.errors import DataError, require
from redherring.data.named import NamedData

LABELS_PATH = Path(__file__).with_name("labels.jsonl")


class Insertion(BaseModel, frozen=True, extra="forbid"):
    """Words added to one sentence of a training text."""

    dataset: str
    text_hash: str
    """Identifies the text, since row numbers differ between copies of a data set."""
    span: tuple[int, int]
    """The sentence's character offsets in the text."""
    part: Literal["train", "test"]
    generator: Literal["paper", "guard", "word", "phrase", "several", "search"]
    additions: tuple[tuple[int, str], ...]
    """Each added string, after its character offset in the sentence."""
    labels: tuple[bool, ...] = ()
    """Whether each independent labelling found the edit natural and of the same meaning."""

    def load_edited(self) -> Edited:
        """Return the sentence with its additions."""
        texts = index_training_texts(self.dataset)
        require(
            self.text_hash in texts,
            f"This copy of {self.dataset} has no training text with the hash {self.text_hash}.",
            DataError,
        )
        edits = (Edit(offset, "", added) for offset, added in self.additions)
        return Edited(texts[self.text_hash][slice(*self.span)], tuple(edits))


@cache
def index_training_texts(dataset: str) -> dict[str, str]:
    """Return the training texts of `dataset`, by hash."""
    texts = (example.text for example in NamedData(dataset).load().train)
    return {hashlib.blake2b(text.encode(), digest_size=6).hexdigest(): text for text in texts}


def read_insertions(path: Path = LABELS_PATH) -> list[Insertion]:
    """Read the JSON Lines file at `path`."""
    return list(map(Insertion.model_validate_json, path.read_bytes().splitlines()))


def write_insertions(insertions: Iterable[Insertion], path: Path) -> None:
    """Write `insertions` to `path` as JSON Lines."""
    path.write_text("".join(item.model_dump_json() + "\n" for item in insertions), "utf-8")
