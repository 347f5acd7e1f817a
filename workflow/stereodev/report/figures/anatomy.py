"""The specification of the figure of the networks' weights and hidden units."""

from stereodev.report.anatomy import plot_anatomy_by_phase
from stereodev.report.figures.spec import FigureSpec

FIGURES = {"anatomy": FigureSpec(plot_anatomy_by_phase, ("anatomy",))}
