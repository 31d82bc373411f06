"""The base class of the records in items.jsonl. It needs no extra, so any report can read them."""

from typing import Annotated, Self

from pydantic import Field

from redherring.storage.documents import Schema
from redherring.storage.run_directories import ITEMS_FILE
from redherring.storage.run_result import Item


class ItemRecord(Schema):
    """The result of the attack on one clip or one person.

    The alias of each field is its stored name, which must never change.
    """

    id: Annotated[int, Field(alias="id")]
    name: Annotated[str, Field(alias="name")]
    media: Annotated[dict[str, str], Field(alias="media")] = Field(default_factory=dict)
    """The names of the item's files in media/, by role."""

    @classmethod
    def from_item(cls, item: Item) -> Self:
        """Return the record in `item`, a row of items.jsonl."""
        return cls.from_json(item, ITEMS_FILE)
