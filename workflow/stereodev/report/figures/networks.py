"""Specifications of the figures of the learning curves and the probe results."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.config.training import NetworkSettings
from stereodev.models.registry import get_model_kind
from stereodev.report.curves import plot_learning_curves
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.probes import plot_probes


def _draw_learning_curves(networks: pd.DataFrame, network: NetworkSettings) -> Figure:
    return plot_learning_curves(networks, get_model_kind(network).metrics[0].partition(":")[2])


def _draw_probes(probes: pd.DataFrame, networks: pd.DataFrame) -> Figure:
    return plot_probes(probes, networks["model"].unique())


FIGURES = {
    "learning_curves": FigureSpec(_draw_learning_curves, ("networks",), ("network",)),
    "probes": FigureSpec(_draw_probes, ("probes", "networks")),
}
