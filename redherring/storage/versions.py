"""The library versions that runs and cache entries record."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from redherring import __version__

_LIBRARIES = (
    *("torch", "transformers", "tokenizers", "pytorch-lightning", "xgboost", "xgboost-cpu"),
    *("nltk", "bert-score", "numpy", "scikit-learn", "hydra-core", "mlflow", "textattack"),
    *("soundfile", "pillow"),
)


def get_installed_versions() -> dict[str, str]:
    """Return the versions of RedHerring, Python and each installed library that affects results."""
    return {"redherring": __version__, "python": platform.python_version(), **_read_versions()}


@cache
def _read_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
