"""Specifications of the figures of the neural populations."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.detection.solvers.equivocation import compute_prior_entropy
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.populations import (
    plot_fitted_thresholds,
    plot_population_scaling,
    plot_stereo_thresholds,
)


def _draw_population_scaling(
    populations: pd.DataFrame, neurons_needed: pd.DataFrame, prior1: float
) -> Figure:
    return plot_population_scaling(populations, neurons_needed, compute_prior_entropy(prior1))


FIGURES = {
    "populations": FigureSpec(
        _draw_population_scaling, ("populations", "neurons_needed"), ("detector.prior1",)
    ),
    "stereo_thresholds": FigureSpec(plot_stereo_thresholds, ("stereo_thresholds", "energy_cells")),
    "fitted_thresholds": FigureSpec(plot_fitted_thresholds, ("fitted_thresholds",)),
}
