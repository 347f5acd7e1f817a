"""Plot the networks' training and validation learning curves."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullLocator

from stereodev.report.style import (
    add_model_legend,
    assign_model_colours,
    create_panels,
    create_placeholder,
    truncate_label,
)

CURVE_LABELS = {"train_curve": "Training", "validation_curve": "Validation"}


def plot_learning_curves(networks: pd.DataFrame, metric: str = "RMSE") -> Figure:
    """Plot the mean training and validation `metric` of the non-diverged runs at each iteration."""
    non_diverged = networks[~networks["diverged"]]
    if non_diverged.empty:
        return create_placeholder("Every run diverged, so there is no learning curve.")
    colours, datasets = assign_model_colours(networks["model"]), non_diverged["dataset"].unique()
    figure, axes = create_panels(len(CURVE_LABELS), len(datasets), 3.6, sharex=True, sharey="col")
    # Models with the same first phase overlap. Decreasing line widths keep every curve visible.
    models = networks["model"].unique()
    line_widths = dict(zip(models, np.linspace(2.2, 0.6, len(models)), strict=True))
    for column_axes, dataset in zip(axes.T, datasets, strict=True):
        boundaries = set()
        for model, runs in non_diverged[non_diverged["dataset"] == dataset].groupby(
            "model", sort=False
        ):
            iteration = runs["curve_iteration"].iloc[0]
            # An iteration repeats at a phase boundary, where the new inputs are evaluated too.
            boundaries |= set(iteration[1:][np.diff(iteration) == 0])
            for axis, curve in zip(column_axes, CURVE_LABELS, strict=True):
                mean = np.stack(runs[curve].to_list()).mean(axis=0)
                axis.plot(iteration, mean, color=colours[model], linewidth=line_widths[model])
        for axis in column_axes:
            for boundary in boundaries:
                axis.axvline(boundary, color="0.7", linewidth=0.7, linestyle=":", zorder=0)
            if metric == "RMSE":  # another metric may be negative
                axis.set_yscale("log")
                axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.yaxis.set_major_formatter(FormatStrFormatter("%g"))
                axis.yaxis.set_minor_locator(NullLocator())
        column_axes[0].set_title(truncate_label(dataset))
        column_axes[-1].set_xlabel("Iteration")
    for axis, label in zip(axes[:, 0], CURVE_LABELS.values(), strict=True):
        axis.set_ylabel(f"{label} {'RMSE (pixels)' if metric == 'RMSE' else metric}")
    add_model_legend(figure, models)
    return figure
