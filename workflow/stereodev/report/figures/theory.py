"""Specifications of the figures of the detector's theoretical error and information."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.detection.solvers.equivocation import compute_prior_entropy
from stereodev.report.detector_sensors import plot_quantisers, plot_required_sensors
from stereodev.report.detector_theory import (
    plot_error_probability,
    plot_mutual_information,
    plot_saturation_rates,
)
from stereodev.report.figures.spec import FigureSpec


def _draw_mutual_information(detection: pd.DataFrame, prior1: float) -> Figure:
    return plot_mutual_information(detection, compute_prior_entropy(prior1))


FIGURES = {
    "sensors": FigureSpec(plot_quantisers, ("sensors",)),
    "error_probability": FigureSpec(plot_error_probability, ("detection",)),
    "information": FigureSpec(_draw_mutual_information, ("detection",), ("detector.prior1",)),
    "saturation": FigureSpec(plot_saturation_rates, ("detection", "saturation_fits")),
    "sensors_needed": FigureSpec(plot_required_sensors, ("sensors_needed",)),
}
