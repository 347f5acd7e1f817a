"""Figures that compare the Monte Carlo and Imax results with the theoretical values."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stereodev.report.detector_axes import (
    REFERENCE_LINE_STYLE,
    add_sensor_legend,
    convert_ln_to_log10,
    create_legend_handle,
    format_log10_axis,
    format_log_count_axis,
    group_rows_by_sensor,
)
from stereodev.report.style import create_panels

SAMPLING_TITLES = {"plain": "Physical chain", "importance": "Importance sampling"}
MAX_RATIO = 2.0  # the upper limit of the ratio axis, at which intervals are clipped


def plot_monte_carlo_errors(estimates: pd.DataFrame) -> Figure:
    """Plot each sampling method's error estimates and their ratios to the theoretical values."""
    figure, axes = create_panels(2, len(SAMPLING_TITLES), 4.2)
    for (error_axis, ratio_axis), (sampling, title) in zip(
        axes.T, SAMPLING_TITLES.items(), strict=True
    ):
        table = estimates[estimates["sampling"] == sampling]
        for index, (style, rows) in enumerate(group_rows_by_sensor(table)):
            theory = rows["theory_log_error"]
            error_axis.plot(
                rows["n"], convert_ln_to_log10(theory), color=style["color"], linewidth=0.8
            )
            error_axis.plot(
                rows["n"], convert_ln_to_log10(rows["log_error"]), linestyle="none", **style
            )
            estimate, low, high = (
                np.exp(np.minimum(rows[name] - theory, np.log(2 * MAX_RATIO)))
                for name in ("log_error", "log_low", "log_high")
            )
            offset_counts = rows["n"] * 1.06 ** (index - (table["bits"].nunique() - 1) / 2)
            ratio_axis.vlines(offset_counts, low, high, style["color"], linewidth=0.8)
            ratio_axis.plot(offset_counts, estimate, linestyle="none", **style)
        error_axis.set(title=title, ylabel="Error probability")
        format_log10_axis(error_axis.yaxis)
        ratio_axis.axhline(1, **REFERENCE_LINE_STYLE)
        ratio_axis.set(
            ylabel="Estimate ÷ theory", ylim=np.minimum(ratio_axis.get_ylim(), MAX_RATIO)
        )
        ratio_axis.set_title(
            f"{table['covers'].sum()} of {table['covers'].count()} intervals cover the theory"
        )
        for axis in (error_axis, ratio_axis):
            format_log_count_axis(axis, table["n"])
    add_sensor_legend(figure, estimates)
    return figure


def plot_imax_against_theory(runs: pd.DataFrame) -> Figure:
    """Plot the information and error probability of the Imax `runs` and the theoretical values."""
    figure, axes = create_panels(1, 3, 2.7)
    information_axis, error_axis, ratio_axis = axes[0]
    for style, rows in group_rows_by_sensor(runs):
        theory = rows.drop_duplicates("n")
        line_style, point_style = (
            {"color": style["color"], "linewidth": 0.8},
            style | {"linestyle": "none"},
        )
        information_axis.plot(theory["n"], theory["theory_information"], **line_style)
        information_axis.plot(rows["n"], rows["fresh_information"], **point_style)
        error_axis.plot(theory["n"], convert_ln_to_log10(theory["theory_log_error"]), **line_style)
        error_axis.plot(rows["n"], convert_ln_to_log10(rows["fresh_log_error"]), **point_style)
        excess = np.expm1(np.minimum(rows["log_error"] - rows["theory_log_error"], 100))
        ratio_axis.plot(
            rows["n"], 100 * excess.where(np.isfinite(rows["log_error"])), **point_style
        )
    information_axis.set(title="On fresh spots", ylabel="Information (nats)")
    error_axis.set(title="On fresh spots", ylabel="Error probability")
    ratio_axis.set(title="Computed from the weights", ylabel="Error above theory (%)")
    ratio_axis.axhline(0, **REFERENCE_LINE_STYLE)
    format_log10_axis(error_axis.yaxis)
    for axis in axes[0]:
        format_log_count_axis(axis, runs["n"])
    add_sensor_legend(figure, runs, [create_legend_handle("theory", linewidth=0.8)])
    return figure
