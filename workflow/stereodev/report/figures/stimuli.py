"""Specifications of the figures of the stimuli and of the filters' tuning curves."""

import numpy as np
from matplotlib.figure import Figure

from stereodev.config.filters import FilterSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.evaluation.tuning import compute_filter_tuning
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.stimuli import plot_example_pairs, plot_filter_tuning
from stereodev.transforms.energy import compute_phase_offsets

DISPARITY_COUNT = 73  # points on each tuning curve


def _draw_filter_tuning(filters: FilterSettings, stimuli: StimulusSettings) -> Figure:
    """Draw the filters' disparity tuning curves.

    The curves cover the disparity range of `stimuli`, extended on each side by the range's width.
    """
    limits, span = (stimuli.min_disparity, stimuli.max_disparity), stimuli.disparity_span
    disparities = np.linspace(limits[0] - span, limits[1] + span, DISPARITY_COUNT)
    curves = compute_filter_tuning(disparities, stimuli.retina, filters)
    return plot_filter_tuning(
        disparities, curves, compute_phase_offsets(filters), limits, filters.band_names
    )


FIGURES = {
    "stimuli": FigureSpec(plot_example_pairs, ("example_items",)),
    "filter_tuning": FigureSpec(_draw_filter_tuning, settings=("filters", "stimuli")),
}
