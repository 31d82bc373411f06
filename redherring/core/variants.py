"""Texts that each differ from one base text in one span, without the cost of building them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

type Substitution = tuple[int, int, Sequence[str]]
"""A span's start and end in the base text, and the replacements that each make one variant."""

UNCHANGED: Substitution = (0, 0, ("",))


@dataclass(slots=True)
class Variants:
    base: str
    substitutions: Sequence[Substitution]

    def __len__(self) -> int:
        return sum(len(replacements) for _, _, replacements in self.substitutions)

    def __iter__(self) -> Iterator[str]:
        for start, end, replacements in self.substitutions:
            left, right = self.base[:start], self.base[end:]
            for replacement in replacements:
                yield left + replacement + right
