"""Drawing a study's figures from its tables and config."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import pandas as pd

from stereodev.api.inputs import fingerprint_scenes
from stereodev.api.state import StudyState
from stereodev.arrays import Columns, to_arrow_table
from stereodev.config.base import match_choice
from stereodev.config.stimuli import NATURAL
from stereodev.data.batch import StereoRows
from stereodev.data.loading import load_scene_pools
from stereodev.errors import InputError
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps import depth
from stereodev.plugins.references import expand_path
from stereodev.report.figures.example_items import generate_example_items
from stereodev.report.figures.registry import FIGURES
from stereodev.report.figures.spec import FigureSpec, StyledFigure, draw_figure


def list_figures(state: StudyState) -> list[str]:
    """List the figures whose required tables are in `state.tables`, in the report's order."""
    return [
        name
        for name, spec in FIGURES.items()
        if all(table in state.tables for table in _list_required_tables(spec))
    ]


def plot_figure(state: StudyState, name: str) -> StyledFigure:
    """Draw the figure `name`. Raise InputError if `name` is not in `list_figures(state)`."""
    try:
        spec = FIGURES[match_choice(name, list_figures(state), "figure")]
    except ValueError as error:
        raise InputError(f"name: {error}") from None
    inputs: dict[str, Any] = {
        key: UNPUBLISHED_INPUTS[key][0](state) if key in UNPUBLISHED_INPUTS else state.tables[key]
        for key in spec.inputs
    }
    inputs |= {key: state.tables[key] for key in spec.optional_inputs if key in state.tables}
    try:
        return draw_figure(spec, inputs, state.config)
    except KeyError as error:
        if not state.published:
            raise
        raise InputError(
            f"The figure `{name}` needs {error}, which the stored tables lack. If an earlier "
            "release wrote them, run the study again."
        ) from error


def _list_required_tables(spec: FigureSpec) -> list[str]:
    if not spec.inputs:  # the figure depends only on the settings of the learning part
        return ["runs"]
    return [
        table
        for key in spec.inputs
        for table in (UNPUBLISHED_INPUTS[key][1] if key in UNPUBLISHED_INPUTS else [key])
    ]


def _get_example_items(state: StudyState) -> Mapping[str, StereoRows]:
    """Return `state.example_items`, or regenerate the items if the study was loaded from disk."""
    if state.example_items is not None:
        return state.example_items
    config, inputs = state.config, state.config.inputs
    if config.scenes and NATURAL in config.datasets:
        sheet = expand_path(config.scenes, inputs.directory)
        if inputs.scenes and fingerprint_scenes(sheet) != inputs.scenes:
            raise InputError(
                f"{sheet} or one of its images changed after the study ran, so the figure "
                "`stimuli` can't be drawn. Restore the previous version, or run the study again."
            )
        config = config.model_copy(update={"scenes": sheet})
    patches = load_scene_pools(config)
    with inputs.activate_plugin_source() if config.generators else nullcontext():
        return generate_example_items(config, patches)


class _InMemoryJob(Job):
    """A job that reads its inputs from `state.tables` and stores outputs in `written_tables`."""

    def __init__(self, state: StudyState, **overrides: Any) -> None:
        self.config = state.config.model_copy(update=overrides)
        self.written_tables: dict[str, pd.DataFrame] = {}
        self._tables = state.tables

    def read_table(
        self, name: str, columns: Sequence[str] | None = None, seeds: range | None = None
    ) -> pd.DataFrame:
        return self._tables[name]

    def write_table(self, name: str, table: Columns) -> None:
        self.written_tables[name] = to_arrow_table(table).to_pandas()


def _compute_depth_maps(state: StudyState) -> pd.DataFrame:
    """Compute the `depth_maps` table by running the step `depth` on one stereogram.

    The figure shows only the first stereogram.
    """
    job = _InMemoryJob(state, detector=state.config.detector.model_copy(update={"stereograms": 1}))
    depth.execute_job(job)
    return job.written_tables["depth_maps"]


# Maps each figure input that the workflow does not publish to a tuple of the function that computes
# the input and the tables that a study needs for the figure to be available.
UNPUBLISHED_INPUTS = {
    "example_items": (_get_example_items, ["runs"]),
    "depth_maps": (_compute_depth_maps, ["sensors", "depth"]),
}
