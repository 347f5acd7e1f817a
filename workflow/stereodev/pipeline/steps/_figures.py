"""Writing the figures that a module of `report/figures/` defines."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from stereodev.pipeline.job import Job
from stereodev.report.figures.spec import FigureSpec, apply_style, draw_figure


def write_figures(job: Job, specs: Mapping[str, FigureSpec], **inputs: Any) -> None:
    """Draw each figure in `specs` from `inputs` and `job.config`, and write its output files."""
    for name, spec in specs.items():
        write_styled_figure(job, name, draw_figure(spec, inputs, job.config))


def write_styled_figure(job: Job, name: str, figure: Figure) -> None:
    """Write `figure` to the outputs `name`.png and `name`.pdf, with the project's style applied."""
    with apply_style():
        job.write_figure(name, figure)
