"""Plots a clip's waveform with the attack's perturbation."""

import io

import numpy as np
from matplotlib.figure import Figure

from redherring.tasks.speech.audio import FULL_SCALE, SAMPLE_RATE, Samples


def render_waveform(clean: Samples, attacked: Samples) -> bytes:
    """Return a PNG plot of `clean` and of its difference from `attacked`."""
    figure = Figure(figsize=(5, 1.9), dpi=130, layout="constrained")
    axes, seconds = figure.subplots(), np.arange(len(clean)) / SAMPLE_RATE
    axes.plot(seconds, clean / FULL_SCALE, color="#9a9a9a", linewidth=0.4, label="original")
    perturbation = attacked / FULL_SCALE - clean / FULL_SCALE
    axes.plot(seconds, perturbation, color="#b3261e", linewidth=0.4, label="change")
    axes.set(xlabel="seconds", ylabel="amplitude")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, ncols=2, loc="outside upper right")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
