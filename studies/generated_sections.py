"""Rewrites the parts of a page of the docs that lie between two HTML comments."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
_SECTION = re.compile(r"(?P<opening><!-- generated (?P<name>\w+) -->).*?(?=<!-- end -->)", re.S)


def replace_sections(page: str, sections: Mapping[str, Iterable[str]]) -> str:
    """Return the Markdown `page` with the lines of `sections` in each section of that name."""
    return _SECTION.sub(lambda m: "\n".join([m["opening"], *sections[m["name"]], ""]), page)
