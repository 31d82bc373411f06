"""Reads, formats and compares the outputs of a run directory."""

import json
import math

import numpy as np
from PIL import Image

RELATIVE_TOLERANCE = 1e-3
ABSOLUTE_TOLERANCE = 1e-4
SIGNIFICANT_DIGITS = 6
# Timings and row counts are not reproducible. The texts follow from `id` and `edits`.
EXCLUDED_KEYS = {"seconds", "search_seconds", "classifier_rows", "text", "perturbed", "media"}
# MP3 quantization amplifies rounding differences between CPUs enough to change a transcript.
EXCLUDED_KEYS |= {"mp3", "success_rate_mp3"}
MISSING = "<missing>"


def read_outputs(run_directory):
    """Return the metrics, intervals, curves, fitted parameters and records of a run."""
    result = json.loads((run_directory / "result.json").read_bytes())
    outputs = {key: result[key] for key in ("metrics", "intervals", "curves")}
    for component in ("detector", "defense"):
        details = result["details"].get(component) or {}
        outputs[component] = {k: v for k, v in details.items() if not isinstance(v, str)}
    for path in sorted(run_directory.glob("*.jsonl")):
        outputs[path.stem] = [json.loads(line) for line in path.read_bytes().splitlines()]
    # A face record holds only predicted names, which few changes to the search would alter.
    outputs["mean_colors"] = {
        path.name: np.asarray(Image.open(path)).mean(axis=(0, 1)).tolist()
        for path in sorted(run_directory.glob("media/*-patterned.png"))
    }
    return _normalize_value({key: value for key, value in outputs.items() if value})


def format_outputs(outputs):
    """Return JSON with one metric, curve or record on each line."""
    sections = (f"{json.dumps(key)}: {_format_section(value)}" for key, value in outputs.items())
    return "{\n" + ",\n".join(sections) + "\n}\n"


def find_differences(expected, actual, path=""):
    """Yield a message for each differing value. Only floats are compared with a tolerance.

    A key that `expected` lacks is ignored, so that a new metric or field is not a difference.
    """
    match expected, actual:
        case dict(), dict():
            for key, value in expected.items():
                yield from find_differences(value, actual.get(key, MISSING), f"{path}/{key}")
        case list(), list() if len(expected) == len(actual):
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                yield from find_differences(*pair, f"{path}/{index}")
        case _ if not _is_equal(expected, actual):
            yield f"{path}: expected {expected!r}, got {actual!r}"


def _is_equal(expected, actual):
    if isinstance(expected, float) and isinstance(actual, int | float):
        return math.isclose(
            expected, actual, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE
        )
    return expected == actual


def _normalize_value(value):
    match value:
        case dict():
            return {k: _normalize_value(v) for k, v in value.items() if k not in EXCLUDED_KEYS}
        case list():
            return [_normalize_value(item) for item in value]
        case float():
            return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return value


def _format_section(section):
    if isinstance(section, list):
        return "[\n" + ",\n".join(f"  {json.dumps(record)}" for record in section) + "\n]"
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in section.items())
    return "{\n" + ",\n".join(lines) + "\n}"
