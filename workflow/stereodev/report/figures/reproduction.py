"""Specifications of the figures that reproduce the paper's main result."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.experiments.reproduction.setting import SETTING_LABEL
from stereodev.report.anatomy import plot_anatomy_by_phase
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.rmse import plot_rmse_by_model, plot_stage_order


def _add_title(figure: Figure) -> Figure:
    figure.suptitle(f"At a setting {SETTING_LABEL}", size="medium")
    return figure


def _draw_rmse(runs: pd.DataFrame) -> Figure:
    no_baselines = pd.DataFrame(columns=["dataset", "baseline"])
    return _add_title(plot_rmse_by_model(runs, no_baselines))


def _draw_stage_order(runs: pd.DataFrame) -> Figure:
    return _add_title(plot_stage_order(runs))


def _draw_anatomy(anatomy: pd.DataFrame) -> Figure:
    return _add_title(plot_anatomy_by_phase(anatomy))


FIGURES = {
    "reproduction_rmse": FigureSpec(_draw_rmse, ("reproduction_runs",)),
    "reproduction_order": FigureSpec(_draw_stage_order, ("reproduction_runs",)),
    "reproduction_anatomy": FigureSpec(_draw_anatomy, ("reproduction_anatomy",)),
}
