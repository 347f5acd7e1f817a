"""Figures of the networks' test errors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from stereodev.config.statistics import StatisticsSettings
from stereodev.config.viewing import NORMAL
from stereodev.report.style import (
    GREY,
    SKY,
    add_model_legend,
    assign_model_colours,
    create_panels,
    create_placeholder,
    set_row_labels,
    truncate_label,
)
from stereodev.report.tables import BASELINE_NAMES
from stereodev.stats.claim_definitions import BEATS
from stereodev.stats.decision import correct_superiority_p_values, decide_verdicts
from stereodev.stats.verdicts import CONTRADICTED, SUPPORTED

ORDER_MODELS = ["C2M", "F2M", "C-CF-CMF", "F-CF-CMF"]
COMPARISON_COLUMNS = ["model", "baseline", "test"]
ROW_HEIGHT = 0.2  # inches
MAX_VECTOR_POINTS = 500


def plot_rmse_by_model(runs: pd.DataFrame, baselines: pd.DataFrame) -> Figure:
    """Plot each model's test RMSE (the paper's Figure 4), with `baselines` on separate axes."""
    colours, datasets = assign_model_colours(runs["model"]), runs["dataset"].unique()
    models, baseline_names = list(runs["model"].unique()), list(baselines["baseline"].unique())
    heights = [len(names) for names in (models, baseline_names) if names]
    height = 0.5 + 0.3 * len(heights) + ROW_HEIGHT * sum(heights)
    figure, axes = create_panels(len(heights), len(datasets), height, sharey="row")
    axes[0, 0].get_gridspec().set_height_ratios(heights)
    for column_axes, dataset in zip(axes.T, datasets, strict=True):
        networks = runs[runs["dataset"] == dataset].groupby("model", sort=False)["test_rmse"]
        for row_index, (model, errors) in enumerate(networks):
            _draw_error_distribution(column_axes[0], row_index, errors, colours[model])
        column_axes[0].set_title(truncate_label(dataset))
        column_axes[0].locator_params(axis="x", nbins=4)
        column_axes[-1].set_xlabel("Test RMSE (pixels)")
        baseline_groups = baselines[baselines["dataset"] == dataset].groupby("baseline", sort=False)
        for row_index, (_, group) in enumerate(baseline_groups):
            _draw_error_distribution(
                column_axes[1], row_index, group["test_rmse"], "0.3", marker="s"
            )
        if baseline_names and networks.mean().notna().any():
            column_axes[1].axvspan(
                networks.mean().min(), networks.mean().max(), color=SKY, alpha=0.5
            )
    set_row_labels(axes[0, 0], models)
    if baseline_names:
        set_row_labels(axes[1, 0], [BASELINE_NAMES.get(name, name) for name in baseline_names])
    return figure


def plot_stage_order(runs: pd.DataFrame) -> Figure:
    """Plot the test RMSE of `ORDER_MODELS` on the solid data set (the paper's Figure 5)."""
    solid = runs[runs["dataset"] == "solid"]
    models = [model for model in ORDER_MODELS if model in set(solid["model"])]
    if not models:
        return create_placeholder(f"Stage order needs solid and one of {', '.join(ORDER_MODELS)}.")
    figure, axes = create_panels(1, 1, 0.8 + 1.5 * ROW_HEIGHT * len(models))
    axis, colours = axes[0, 0], assign_model_colours(models)
    for row_index, model in enumerate(models):
        _draw_error_distribution(
            axis, row_index, solid.loc[solid["model"] == model, "test_rmse"], colours[model]
        )
    kinds = ["orderly" if model in ORDER_MODELS[:2] else "skips a band" for model in models]
    set_row_labels(axis, [f"{model} ({kind})" for model, kind in zip(models, kinds, strict=True)])
    axis.set(title="solid", xlabel="Test RMSE (pixels)")
    return figure


def plot_paired_differences(
    comparisons: pd.DataFrame, runs: pd.DataFrame, statistics: StatisticsSettings
) -> Figure:
    """Plot the paired RMSE differences with their confidence intervals.

    A filled marker denotes a significant difference.
    """
    decisions = decide_verdicts(
        comparisons.assign(kind=BEATS), statistics, correct_superiority_p_values
    )
    comparisons = comparisons.assign(differs=decisions["verdict"].isin([SUPPORTED, CONTRADICTED]))
    # Omit the comparisons with ND-restart, which resemble those with ND. The `comparisons` table
    # contains both.
    is_builtin_family = comparisons["family"].isin(["other", *runs["dataset"].unique()])
    plotted = comparisons[~(is_builtin_family & (comparisons["baseline"] == "ND-restart"))]
    plotted = plotted.dropna(subset="difference").drop_duplicates(["dataset", *COMPARISON_COLUMNS])
    if plotted.empty:
        return create_placeholder("Differences need a model and its baseline, such as C2M and ND.")
    pairs = list(dict.fromkeys(plotted[COMPARISON_COLUMNS].itertuples(index=False, name=None)))
    colours, datasets = assign_model_colours(runs["model"]), plotted["dataset"].unique()
    figure, axes = create_panels(1, len(datasets), 0.9 + ROW_HEIGHT * len(pairs), sharey=True)
    for axis, dataset in zip(axes[0], datasets, strict=True):
        axis.axvline(0, color=GREY, linewidth=0.8)
        for test in plotted[plotted["dataset"] == dataset].itertuples():
            row_index, colour = (
                pairs.index((test.model, test.baseline, test.test)),
                colours[test.model],
            )
            axis.plot([test.ci_low, test.ci_high], [row_index, row_index], color=colour)
            fill = colour if test.differs else "white"
            axis.plot(
                test.difference, row_index, "o", color=colour, markerfacecolor=fill, markersize=4.5
            )
        axis.set_title(truncate_label(dataset))
        axis.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=2))
        axis.xaxis.set_major_formatter("{x:g}")
        axis.tick_params(axis="x", labelsize=7)
    set_row_labels(
        axes[0, 0],
        [
            f"{model} − {baseline}" + f", {test}" * (test != NORMAL)
            for model, baseline, test in pairs
        ],
    )
    interval = f"{100 * (1 - statistics.alpha):g}% interval"
    figure.supxlabel(f"Difference in test RMSE (pixels) with its {interval}", size="medium")
    return figure


def plot_rmse_by_test(tests: pd.DataFrame, alpha: float) -> Figure:
    """Plot each model's mean RMSE per test condition, with a confidence interval of 1 - `alpha`."""
    test_names, models, datasets = (
        list(tests[key].unique()) for key in ("test", "model", "dataset")
    )
    if test_names == [NORMAL]:
        return create_placeholder("The config names no `tests`.")
    colours, offsets = assign_model_colours(models), np.linspace(-0.35, 0.35, len(models) + 2)[1:-1]
    height = 0.8 + len(test_names) * max(0.3, 0.08 * len(models))
    figure, axes = create_panels(1, len(datasets), height, sharey=True)
    summary = tests.groupby(["dataset", "model", "test"])["rmse"].agg(["mean", "sem", "count"])
    for axis, dataset in zip(axes[0], datasets, strict=True):
        for model, offset in zip(models, offsets, strict=True):
            model_summary = summary.loc[dataset, model].reindex(test_names)
            half_width = model_summary["sem"] * stats.t.isf(alpha / 2, model_summary["count"] - 1)
            rows = np.arange(len(test_names)) + offset
            axis.errorbar(
                model_summary["mean"],
                rows,
                xerr=half_width,
                fmt="o",
                color=colours[model],
                markersize=3.5,
            )
        for row_index in range(1, len(test_names), 2):
            axis.axhspan(row_index - 0.5, row_index + 0.5, color="0.95", linewidth=0, zorder=0)
        axis.set(title=truncate_label(dataset), xlabel="Test RMSE (pixels)", xlim=(0, None))
    set_row_labels(axes[0, 0], test_names)
    add_model_legend(figure, models)
    return figure


def _draw_error_distribution(
    axis: Axes, row_index: int, errors: pd.Series, colour: str, marker: str = "o"
) -> None:
    """Draw the per-seed `errors`, their mean ± SD and the count of diverged (NaN) runs."""
    non_diverged = errors.dropna()
    heights = row_index + np.linspace(0.12, 0.4, len(non_diverged))
    rasterized = len(non_diverged) > MAX_VECTOR_POINTS
    axis.plot(
        non_diverged,
        heights,
        ".",
        color=colour,
        markersize=3,
        alpha=0.5,
        mew=0,
        rasterized=rasterized,
    )
    mean, standard_deviation = non_diverged.mean(), non_diverged.std()
    axis.plot(
        [mean - standard_deviation, mean + standard_deviation], [row_index - 0.1] * 2, color=colour
    )
    axis.plot(mean, row_index - 0.1, marker, color=colour, markersize=4)
    if diverged_count := len(errors) - len(non_diverged):
        transform = axis.get_yaxis_transform()
        axis.text(
            1,
            row_index,
            f"{diverged_count} diverged",
            transform=transform,
            ha="right",
            va="center",
            size=6,
        )
