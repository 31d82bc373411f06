"""Compares stored values with recomputed ones, and formats the differences."""

import math
from typing import Any


def values_match(stored: Any, actual: Any, tolerance: float = 1e-9) -> bool:
    """Return whether `stored` equals `actual`: floats within `tolerance`, tuples by element."""
    if isinstance(stored, tuple) and isinstance(actual, tuple):
        return len(stored) == len(actual) and all(
            values_match(*pair, tolerance) for pair in zip(stored, actual, strict=True)
        )
    if isinstance(stored, float) and isinstance(actual, float):
        return math.isclose(stored, actual, rel_tol=tolerance, abs_tol=tolerance)
    return bool(stored == actual)


def format_mismatch(field: str, stored: Any, actual: Any) -> str:
    """Return the message for a `field` whose `stored` value differs from `actual`."""
    return f"{field}: stored {stored!r}, recomputed {actual!r}."
