"""An autouse fixture, which each test module that may run TextAttack imports."""

import os
from importlib import import_module
from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def import_textattack_offline(monkeypatch, tmp_path):
    """Import TextAttack without the NLTK downloads of its first import, and with a fresh cache."""
    expand_user = os.path.expanduser

    def redirect_cache(path):
        return str(tmp_path) if path == "~/.cache/textattack" else expand_user(path)

    if find_spec("textattack"):
        with monkeypatch.context() as patch:
            patch.setattr("nltk.download", lambda *_: None)
            patch.setattr("os.path.expanduser", redirect_cache)
            import_module("textattack")
