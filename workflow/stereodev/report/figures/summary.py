"""The specification of the figure that summarises the main effects of all parts."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.report.effects import plot_effects
from stereodev.report.figures.spec import FigureSpec


def _draw_effects(claims: pd.DataFrame, **optional_tables: pd.DataFrame) -> Figure:
    return plot_effects({"claims": claims} | optional_tables)


FIGURES = {
    "effects": FigureSpec(
        _draw_effects, ("claims",), optional_inputs=("reproduction", "saturation_fits")
    )
}
