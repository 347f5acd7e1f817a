"""Figures of the population study: tuned neurons, fitted thresholds and energy cells."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from stereodev.experiments.populations.cells import ALL_BANDS
from stereodev.report.detector_axes import (
    MARKERS,
    REFERENCE_LINE_STYLE,
    add_sensor_legend,
    convert_ln_to_log10,
    create_legend_handle,
    format_log10_axis,
    format_log_count_axis,
    format_sensor_name,
    group_rows_by_sensor,
)
from stereodev.report.style import (
    BLACK,
    BLUE,
    PALETTE,
    VERMILION,
    create_panels,
    create_placeholder,
)

NOISE_NAMES = {
    "poisson": "Poisson",
    "gaussian": "Gaussian",
    "correlated": "equal correlations",
    "jitter": "shared jitter",
    "shared": "one bit, shared noise",
}
METHOD_STYLES: dict[str, dict[str, Any]] = {
    "independent": {"label": "predicted if independent", "color": VERMILION, "linestyle": "--"},
    "covariance": {"label": "predicted from the covariance", "color": BLUE},
    "measured": {"label": "measured", "color": BLACK, "marker": "o", "ms": 3, "ls": "none"},
}
INDEPENDENT_DECODER_STYLE = {
    "color": VERMILION,
    "marker": "x",
    "markersize": 3,
    "linestyle": "none",
}
MAX_BANDS = 3
# Limit the error axis, because the error of independent neurons approaches 0 and would compress the
# other curves.
MIN_LOG10_ERROR = -6


def plot_population_scaling(
    errors: pd.DataFrame, neurons_needed: pd.DataFrame, entropy: float
) -> Figure:
    """Plot the error probability, information and required neuron count for each noise model."""
    figure, ((error_axis, information_axis, neuron_count_axis),) = create_panels(1, 3, 2.9)
    handles = []
    for index, (noise, rows) in enumerate(errors.groupby("noise", sort=False)):
        colour = {"color": PALETTE[index]}
        series_style = colour | {"marker": MARKERS[index], "markersize": 3}
        error_axis.plot(rows["n"], convert_ln_to_log10(rows["log_error"]), **series_style)
        error_axis.plot(rows["n"], convert_ln_to_log10(rows["log_floor"]), ":", **colour)
        information_axis.plot(rows["n"], rows["hard_information"], **series_style)
        targets = neurons_needed[neurons_needed["noise"] == noise]
        neuron_count_axis.plot(
            np.log10(targets["target_error"]), targets["n"].astype(float), **series_style
        )
        handles.append(create_legend_handle(NOISE_NAMES[noise], **series_style))
    error_axis.set(title="Best decision", ylabel="Error probability")
    error_axis.set_ylim(max(error_axis.get_ylim()[0], MIN_LOG10_ERROR), 0)
    format_log10_axis(error_axis.yaxis)
    information_axis.axhline(entropy, linestyle="--", **REFERENCE_LINE_STYLE)
    information_axis.set(title="Between two arms' decisions", ylabel="Information (nats)")
    information_axis.set_ylim(-0.03 * entropy, 1.05 * entropy)
    for axis in (error_axis, information_axis):
        format_log_count_axis(axis, errors["n"], "Neurons, N")
    neuron_count_axis.set(title="Neurons needed", xlabel="Error to reach", ylabel="Neurons, N")
    neuron_count_axis.set_xlim(0, np.log10(neurons_needed["target_error"].min()) - 0.2)
    format_log10_axis(neuron_count_axis.xaxis)
    _set_log_y_axis(neuron_count_axis, neurons_needed["n"].astype(float))
    handles += [
        create_legend_handle("floor", linestyle=":"),
        create_legend_handle("entropy of the stimulus", linestyle="--"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


def plot_fitted_thresholds(fitted: pd.DataFrame) -> Figure:
    """Plot the fitted quantiser thresholds and their error reduction against the sensor count."""
    if fitted.empty:
        return create_placeholder("These sensors are too sharp for their error to be computed.")
    figure, (axes,) = create_panels(1, fitted["bits"].nunique() + 1, 2.5)
    for axis, (series_style, rows) in zip(axes, group_rows_by_sensor(fitted), strict=False):
        axis.plot(rows["n"], np.vstack(rows["thresholds"]), linestyle="none", **series_style)
        for limit in rows["limit_thresholds"].iloc[0]:
            axis.axhline(limit, **REFERENCE_LINE_STYLE)
        axis.set(title=format_sensor_name(rows["bits"].iloc[0]), ylabel="Threshold (grey level)")
        axes[-1].plot(rows["n"], 100 * rows["gain"], linestyle="none", **series_style)
    axes[-1].set(title="Gain", ylabel="Errors saved (%)")
    for axis in axes:
        format_log_count_axis(axis, fitted["n"])
    add_sensor_legend(figure, fitted, [create_legend_handle("best in the limit", linewidth=0.8)])
    return figure


def plot_stereo_thresholds(thresholds: pd.DataFrame, cells: pd.DataFrame) -> Figure:
    """Plot the stereo threshold (top row) and the errors at the median disparity (bottom row)."""
    bands, disparities = thresholds["band"].unique(), np.sort(cells["disparity"].unique())
    if len(bands) > MAX_BANDS + 1:  # keep evenly spaced bands and the final all-bands entry
        bands = bands[[*np.linspace(0, len(bands) - 2, MAX_BANDS).round().astype(int), -1]]
    disparity = disparities[(len(disparities) - 1) // 2]
    figure, axes = create_panels(2, len(bands), 4.4, sharey="row")
    for (threshold_axis, error_axis), band in zip(axes.T, bands, strict=True):
        band_thresholds = thresholds[thresholds["band"] == band]
        errors = cells[(cells["band"] == band) & (cells["disparity"] == disparity)]
        for method, style in METHOD_STYLES.items():
            # A line with one point is invisible, so the predictions get a dash marker.
            threshold_axis.plot(
                band_thresholds["cells"],
                band_thresholds[method],
                **{"marker": "_", "ms": 4} | style,
            )
            error_axis.plot(errors["cells"], errors[f"{method}_error"], **style)
        interval = errors["covariance_low"], errors["covariance_high"]
        error_axis.fill_between(errors["cells"], *interval, color=BLUE, alpha=0.2, linewidth=0)
        error_axis.plot(
            errors["cells"], errors["independent_decoder_error"], **INDEPENDENT_DECODER_STYLE
        )
        threshold_axis.axhline(disparities[-1], linestyle=":", **REFERENCE_LINE_STYLE)
        name = f"band {band}" if band.isdigit() else f"{band} band{'s' * (band == ALL_BANDS)}"
        threshold_axis.set_title(name.capitalize())
        for axis in (threshold_axis, error_axis):
            format_log_count_axis(axis, band_thresholds["cells"], "Energy cells")
    axes[0, 0].set_ylabel("Stereo threshold (pixels)")
    _set_log_y_axis(axes[0, 0], np.append(thresholds[list(METHOD_STYLES)], disparities[-1]))
    axes[1, 0].set_ylabel(f"Error at {disparity:g} px")
    plotted_errors = cells.loc[
        cells["disparity"] == disparity, [f"{method}_error" for method in METHOD_STYLES]
    ]
    _set_log_y_axis(axes[1, 0], np.append(np.maximum(plotted_errors, 10.0**MIN_LOG10_ERROR), 0.5))
    handles = [create_legend_handle(**style) for style in METHOD_STYLES.values()]
    handles += [
        create_legend_handle("measured, decoded as if independent", **INDEPENDENT_DECODER_STYLE)
    ]
    handles += [create_legend_handle("largest disparity tried", linestyle=":")]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _set_log_y_axis(axes: Axes, values: Any) -> None:
    """Give `axes` a logarithmic y-axis that spans the positive `values`, with decimal labels."""
    values = np.asarray(values, dtype=float)
    values = values[values > 0] if (values > 0).any() else np.ones(1)
    axes.set_ylim(values.min() / 1.5, values.max() * 1.5)
    axes.set_yscale("log")
    is_narrow_range = values.max() < 100 * values.min()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow_range else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
