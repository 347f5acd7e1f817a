"""Specifications of the figures of the test errors."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.config.statistics import StatisticsSettings
from stereodev.config.viewing import NORMAL
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.rmse import (
    plot_paired_differences,
    plot_rmse_by_model,
    plot_rmse_by_test,
    plot_stage_order,
)


def _plot_differences(
    comparisons: pd.DataFrame, runs: pd.DataFrame, statistics: StatisticsSettings
) -> Figure:
    if "test" not in comparisons:  # format 1 has only the normal test, and no column for it
        comparisons = comparisons.assign(test=NORMAL)
    return plot_paired_differences(comparisons, runs, statistics)


FIGURES = {
    "rmse": FigureSpec(plot_rmse_by_model, ("runs", "baselines")),
    "stage_order": FigureSpec(plot_stage_order, ("runs",)),
    "differences": FigureSpec(_plot_differences, ("comparisons", "runs"), ("statistics",)),
    "tests": FigureSpec(plot_rmse_by_test, ("tests",), ("statistics.alpha",)),
}
