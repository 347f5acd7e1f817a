"""Plot the networks' weight and hidden-unit statistics after each training phase."""

import pandas as pd
from matplotlib.figure import Figure

from stereodev.report.style import (
    add_model_legend,
    assign_model_colours,
    create_panels,
    create_placeholder,
    truncate_label,
)

MAX_ROWS = 9


def plot_anatomy_by_phase(anatomy: pd.DataFrame) -> Figure:
    """Plot the mean of each measure against the phase, with one column per data set."""
    if anatomy.empty:
        return create_placeholder("This needs the paper's network, and runs that didn't diverge.")
    measures, datasets = anatomy["measure"].unique()[-MAX_ROWS:], anatomy["dataset"].unique()
    means = anatomy.groupby(["measure", "dataset", "model", "phase"], sort=False)["value"].mean()
    colours, last_phase = assign_model_colours(anatomy["model"]), anatomy["phase"].max()
    figure, axes = create_panels(
        len(measures), len(datasets), 0.5 + 0.9 * len(measures), True, "row"
    )
    for (measure, dataset, model), values in means.groupby(level=[0, 1, 2], sort=False):
        if measure in measures:
            axis = axes[list(measures).index(measure), list(datasets).index(dataset)]
            # Rescale the phases so that all curves end at `last_phase`.
            phases = values.index.get_level_values("phase")
            scaled_phases = phases * last_phase / phases.max()
            line_style = ":" if phases.max() < last_phase else "-"
            axis.plot(scaled_phases, values, marker=".", linestyle=line_style, color=colours[model])
    for axis, measure in zip(axes[:, 0], measures, strict=True):
        axis.set_ylabel(measure.capitalize().replace(" band ", "\nband "))
    for top_axis, bottom_axis, dataset in zip(axes[0], axes[-1], datasets, strict=True):
        top_axis.set_title(truncate_label(dataset))
        bottom_axis.set_xlabel("After phase")
        bottom_axis.locator_params(axis="x", integer=True)
    add_model_legend(figure, anatomy["model"].unique())
    return figure
