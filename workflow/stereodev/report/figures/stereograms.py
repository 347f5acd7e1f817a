"""Specifications of the figures of the random-dot stereograms."""

from stereodev.report.detector_stereograms import (
    plot_depth_accuracy,
    plot_depth_maps,
    plot_dot_tuning,
)
from stereodev.report.figures.spec import FigureSpec

FIGURES = {
    "depth_maps": FigureSpec(plot_depth_maps, ("depth_maps",)),
    "depth_accuracy": FigureSpec(plot_depth_accuracy, ("depth",)),
    "dot_tuning": FigureSpec(plot_dot_tuning, ("dot_tuning",)),
}
