"""Specifications of the figures of the parameter search."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.report.figures.spec import FigureSpec
from stereodev.report.search import (
    plot_best_candidates,
    plot_optimization_progress,
    plot_search_factor_importance,
    plot_search_verdict_fractions,
)


def _draw_best_candidates(confirmation: pd.DataFrame) -> Figure:
    return plot_best_candidates(confirmation[~confirmation["simplified"]])


FIGURES = {
    "search_map": FigureSpec(plot_search_verdict_fractions, ("search_shares",)),
    "search_factors": FigureSpec(
        plot_search_factor_importance, ("search_factors",), ("statistics.alpha",)
    ),
    "search_trials": FigureSpec(plot_optimization_progress, ("search_trials",)),
    "search_winners": FigureSpec(_draw_best_candidates, ("search_confirmation",)),
}
