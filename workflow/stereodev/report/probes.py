"""Plot the results of the probes of the trained networks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stereodev.report.style import (
    add_model_legend,
    assign_model_colours,
    create_panels,
    create_placeholder,
    truncate_label,
)

QUARTILES = (0.25, 0.5, 0.75)
# Replaces infinite thresholds, because quantile interpolation is undefined for infinite values.
INFINITY_SENTINEL = 1e300
ROW_LABELS = (
    "RMSE when tested\non… (pixels)",
    "RMSE without\none band (pixels)",
    "RMSE at this share\nof contrast (pixels)",
    "Mean estimate for\nrandom dots (pixels)",
    "75% threshold\n(pixels)",
)


def plot_probes(probes: pd.DataFrame, models: Sequence[str]) -> Figure:
    """Plot the quartiles of `probes`, with one column per training set and one row per probe."""
    if probes.empty:
        return create_placeholder("Every run diverged, so there is no network to probe.")
    colours, datasets = assign_model_colours(models), probes["dataset"].unique()
    figure, axes = create_panels(len(ROW_LABELS), len(datasets), 6.8, sharey="row")
    keys = ["dataset", "model", "probe", "condition"]
    values = probes.assign(value=probes["value"].replace(np.inf, INFINITY_SENTINEL)).groupby(
        keys, sort=False
    )["value"]
    quartiles = pd.concat({quantile: values.quantile(quantile) for quantile in QUARTILES}, axis=1)
    quartiles = quartiles.where(quartiles < INFINITY_SENTINEL / 1e6)
    quartiles_by_probe = {
        key: group.droplevel(keys[:3]) for key, group in quartiles.groupby(keys[:3], sort=False)
    }
    for (transfer_axis, ablation_axis, contrast_axis, dots_axis, threshold_axis), dataset in zip(
        axes.T, datasets, strict=True
    ):
        for model, offset in zip(
            models, np.linspace(-0.4, 0.4, len(models) + 2)[1:-1], strict=True
        ):
            if (dataset, model, "transfer") not in quartiles_by_probe:
                continue
            colour, transfer_quartiles = (
                colours[model],
                quartiles_by_probe[dataset, model, "transfer"],
            )
            _draw_quartiles(transfer_axis, transfer_quartiles, offset, colour)
            for axis, probe, control_label in (
                (ablation_axis, "band removed", "none"),
                (contrast_axis, "contrast", "1"),
            ):
                control_and_probe = [
                    transfer_quartiles.loc[[dataset]].set_axis([control_label]),
                    quartiles_by_probe[dataset, model, probe],
                ]
                _draw_quartiles(axis, pd.concat(control_and_probe), offset, colour)
            for probe, line_style in (("correlated dots", "-"), ("anti-correlated dots", "--")):
                low, median, high = (
                    (curve := quartiles_by_probe[dataset, model, probe]).to_numpy().T
                )
                dots_axis.plot(
                    curve.index.astype(int), median, line_style, color=colour, linewidth=0.9
                )
                dots_axis.fill_between(
                    curve.index.astype(int), low, high, color=colour, alpha=0.12, lw=0
                )
            _draw_quartiles(
                threshold_axis, quartiles_by_probe[dataset, model, "threshold"], offset, colour
            )
        transfer_axis.set_title(f"Trained on {truncate_label(dataset)}")
        dots_axis.set_xlabel("Disparity (pixels)")
        dots_axis.locator_params(axis="x", integer=True)
        threshold_axis.set_xticks([])
    for axis, label in zip(axes[:, 0], ROW_LABELS, strict=True):
        axis.set_ylabel(label)
    for axis in axes[[0, 1, 2, 4], 0]:
        axis.set_ylim(0, None)
    axes[3, 0].set_title("Dashed: anti-correlated", size=7)
    add_model_legend(figure, models)
    return figure


def _draw_quartiles(axis: Axes, quartiles: pd.DataFrame, offset: float, colour: str) -> None:
    """Draw the median and interquartile range of each row of `quartiles`, shifted by `offset`."""
    positions, (low, median, high) = np.arange(len(quartiles)), quartiles.to_numpy().T
    axis.vlines(positions + offset, low, high, color=colour, linewidth=0.8)
    axis.plot(positions + offset, median, "o", color=colour, markersize=2)
    axis.set_xticks(positions, [truncate_label(name) for name in quartiles.index], size=7)
