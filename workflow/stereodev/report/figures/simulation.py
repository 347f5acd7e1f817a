"""Specifications of the figures of the Monte Carlo simulation and of Imax training."""

from stereodev.report.detector_simulation import plot_imax_against_theory, plot_monte_carlo_errors
from stereodev.report.figures.spec import FigureSpec

FIGURES = {
    "monte_carlo": FigureSpec(plot_monte_carlo_errors, ("monte_carlo",)),
    "imax": FigureSpec(plot_imax_against_theory, ("imax",)),
}
