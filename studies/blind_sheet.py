"""Writes successes of guided, mixed with the unguarded attack's, for a blind reading.

sheet.txt has one numbered text on each line. key.txt names the attack and the cell of each.
"""

import random
from pathlib import Path

from redherring.attacks.guided import Guided
from redherring.attacks.redherring import RedHerring
from redherring.cli.logging_config import silence_libraries
from redherring.report.examples import mark_edits
from studies.cells import fit_cell, parse_cells

_GUIDED_COUNT = 150
_UNGUARDED_TEXTS_PER_CELL = 8


def main() -> None:
    cells = parse_cells(__doc__)
    silence_libraries()
    guided: list[tuple[str, str]] = []
    unguarded: list[tuple[str, str]] = []
    for cell in cells:
        setup, undefended, _, eligible = fit_cell(cell)
        for attack, examples, lines in (
            (Guided(), eligible, guided),
            (RedHerring(), eligible[:_UNGUARDED_TEXTS_PER_CELL], unguarded),
        ):
            records = setup.runner.run_attack(attack, examples, undefended, attack.name).records
            for segments in (mark_edits(record.edited) for record in records if record.is_success):
                text = "".join(f"[+{s}+]" if mark == "added" else s for mark, s in segments)
                lines.append((text, f"{attack.name} {cell.label}"))
    rng = random.Random(0)
    mixed = rng.sample(guided, min(_GUIDED_COUNT, len(guided))) + unguarded
    rng.shuffle(mixed)
    for name, column in zip(("sheet.txt", "key.txt"), zip(*mixed, strict=True), strict=True):
        Path(name).write_text("".join(f"{i}\t{s}\n" for i, s in enumerate(column, 1)), "utf-8")


if __name__ == "__main__":
    main()
