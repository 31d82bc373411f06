"""Reads the code blocks of a documentation page."""

import re
from pathlib import Path


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def read_example_files(page):
    """Return the content of each block of `page` whose first line is `# <path>`, by that path."""
    return dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", page.read_text(), re.S))


def write_files(files, directory="."):
    for name, content in files.items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).write_text(content)


def adapt_to_example_attack(settings):
    """Return `settings` with a "+" for those that the YAML file of the example attack lacks."""
    return {f"+{k}" if k.startswith("attack.") else k: v for k, v in settings.items()}


def assert_defense_removes_some_false_alarms(run):
    """Check the `run` of the three components in extending.md."""
    assert run.name == "demo distilbert doubt really ask_twice"
    assert run.metrics["undefended_successes"] > 0
    assert 0 < run.metrics["fpr_replayed"] < run.metrics["undefended_fpr_after"]
