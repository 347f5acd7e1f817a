"""The plot of a recording's error probability against the number of neurons."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

if TYPE_CHECKING:
    from stereodev.detection.neuron_count_result import EstimatedNeeded

MEASURED_COLOUR, EXTRAPOLATED_COLOUR = "#0072B2", "#D55E00"


def plot_error_curve(needed: EstimatedNeeded) -> Figure:
    """Plot the error curve `needed.curve` and its confidence interval on log-log axes."""
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes, curve, target = figure.subplots(), needed.curve, needed.target_error
    y_min = min(target, curve.high[~curve.extrapolated].min()) / 10
    recorded_count = curve.n[~curve.extrapolated][-1]
    segments = [(curve.n <= recorded_count, "Subsets of the recording", "o-", MEASURED_COLOUR)]
    if curve.extrapolated.any():
        segments.append((curve.n >= recorded_count, "Extrapolated", "--", EXTRAPOLATED_COLOUR))
    for rows, label, style, colour in segments:
        # An error of zero has no logarithm, so it is drawn below the axes.
        error, low, high = np.maximum([curve.error, curve.low, curve.high], y_min / 2)[:, rows]
        axes.plot(curve.n[rows], error, style, color=colour, markersize=4, label=label)
        axes.fill_between(curve.n[rows], low, high, color=colour, alpha=0.2, linewidth=0)
    axes.axhline(target, color="black", linestyle=":", linewidth=1, label=f"Target, {target:g}")
    if needed.n is not None:
        axes.plot([needed.n_low, needed.n_high or curve.n[-1]], [target] * 2, color="black")
        axes.plot(needed.n, target, "D", color="black", label="Neurons needed")

    axes.set(xscale="log", yscale="log", ylim=(y_min, 1))
    axes.set(xlabel="Neurons", ylabel="Error on new trials")
    axes.set_title(fill(_format_title(needed), 70), fontsize="medium")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _format_title(needed: EstimatedNeeded) -> str:
    if needed.n is None:
        return needed.reason[0].upper() + needed.reason[1:]
    upper = "or more, with no upper bound" if needed.n_high is None else f"to {needed.n_high:,}"
    suffix = ", extrapolated" if needed.extrapolated else ""
    return f"Neurons needed: {needed.n:,} ({needed.n_low:,} {upper}){suffix}"
