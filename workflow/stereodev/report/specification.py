"""Plot specification curves, which show a claim's effect size at each parameter set of a sweep."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stereodev.experiments.robustness.tables import ALL_SETTINGS
from stereodev.report.style import (
    GREY,
    PAGE_WIDTH,
    VERDICT_COLOURS,
    create_placeholder,
    escape_mathtext,
)
from stereodev.stats.verdicts import NOT_TESTED

CURVE_HEIGHT, LEVEL_HEIGHT = 1.2, 0.105  # inches


def plot_specification_curves(claims: pd.DataFrame, factors: Sequence[str]) -> Figure:
    """Plot one specification curve per comparison in `claims`.

    All rows of `claims` must belong to the same hypothesis.
    """
    claims = claims[(claims["reading"] == ALL_SETTINGS) & (claims["verdict"] != NOT_TESTED)]
    curves = list(claims[claims["control"] == "paper"].groupby("claim", sort=False))
    if not curves:
        return create_placeholder("The sweep lacks the models, data sets or seeds for this claim.")
    restart_claims = claims[claims["control"] == "ND-restart"].set_index(
        ["dataset", "model", "setting"]
    )
    levels = [(factor, level) for factor in factors for level in claims[factor].unique()]

    column_count = 2 if len(curves) == 4 else min(len(curves), 3)
    heights = [CURVE_HEIGHT, LEVEL_HEIGHT * max(len(levels), 1)] * -(-len(curves) // column_count)
    figure = Figure(
        figsize=(PAGE_WIDTH, sum(heights) + 0.2 * len(heights) + 0.5), layout="constrained"
    )
    axes = figure.subplots(len(heights), column_count, squeeze=False, height_ratios=heights)
    axis_pairs = zip(axes[::2].flat, axes[1::2].flat, strict=True)
    for index, (curve_axis, level_axis) in enumerate(axis_pairs):
        if index >= len(curves):
            curve_axis.set_axis_off()
            level_axis.set_axis_off()
            continue
        title, effects = curves[index]
        effects = effects.sort_values("percent", kind="stable").reset_index(drop=True)
        keys = pd.MultiIndex.from_frame(effects[restart_claims.index.names])
        _draw_effect_curve(curve_axis, effects, restart_claims["percent"].reindex(keys).to_numpy())
        _draw_factor_levels(level_axis, effects, levels, show_labels=index % column_count == 0)
        curve_axis.set_title(escape_mathtext(fill(title, 30)), size=7.5)
    for axis in axes[::2, 0]:
        axis.set_ylabel("Change in RMSE (%)")

    legend_styles = {
        verdict: ("o", VERDICT_COLOURS[verdict]) for verdict in list(VERDICT_COLOURS)[:3]
    }
    legend_styles["networks barely learn"] = ("x", GREY)
    if len(restart_claims):
        legend_styles["against ND-restart"] = ("_", "black")
    handles = [
        Line2D([], [], ls="", marker=marker, color=colour, markersize=4)
        for marker, colour in legend_styles.values()
    ]
    figure.legend(handles, legend_styles, loc="outside lower center", ncols=len(legend_styles))
    return figure


def _draw_effect_curve(axis: Axes, effects: pd.DataFrame, restart_effects: np.ndarray) -> None:
    """Draw the sorted `effects` with their intervals, and the effects relative to ND-restart."""
    axis.axhline(0, color="black", linewidth=0.6)
    low, high = (100 * effects[end] / effects["baseline_rmse"] for end in ("ci_low", "ci_high"))
    colours = effects["verdict"].map(VERDICT_COLOURS)
    axis.vlines(effects.index, low, high, colors=colours, linewidth=0.5)
    for barely_learns, group in effects.groupby("barely_learns"):
        marker, size = ("x", 10) if barely_learns else ("o", 3)
        axis.scatter(
            group.index, group["percent"], size, colours[group.index], marker=marker, lw=0.6
        )
    axis.plot(restart_effects, "_", color="black", markersize=2.5, markeredgewidth=0.6)
    axis.set(xticks=[], xlim=(-1, len(effects)))


def _draw_factor_levels(
    axis: Axes, effects: pd.DataFrame, levels: list[tuple], show_labels: bool
) -> None:
    """Draw one row per (factor, level) in `levels`, marking the `effects` that have that level."""
    factors = list(dict.fromkeys(factor for factor, _ in levels))
    for row, (factor, level) in enumerate(levels):
        positions = effects.index[effects[factor] == level]
        axis.plot(positions, np.full(len(positions), row), "|", color="0.15", markersize=4, mew=1.1)
        if factors.index(factor) % 2 == 0:
            axis.axhspan(row - 0.5, row + 0.5, color="0.93", linewidth=0, zorder=0)
    labels = [f"{factor.split('.')[1]} {level}" for factor, level in levels] if show_labels else []
    axis.set_yticks(range(len(labels)), labels, size=6)
    axis.set(xticks=[], xlim=(-1, len(effects)), ylim=(max(len(levels), 1) - 0.5, -0.5))
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)
