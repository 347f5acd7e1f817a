"""Figures of the sensors' quantisers and of the sensor count required for a target error."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stereodev.report.detector_axes import (
    add_sensor_legend,
    format_log10_axis,
    format_sensor_name,
    group_rows_by_sensor,
)
from stereodev.report.style import BLACK, GREY, ORANGE, create_panels, create_placeholder

SPOT_COLOURS = {"Empty spot": BLACK, "Filled spot": ORANGE}


def plot_quantisers(sensors: pd.DataFrame) -> Figure:
    """Plot each sensor's input densities, thresholds and distributions of received levels."""
    figure, axes = create_panels(2, len(sensors), 3.5, sharey="row")
    for (density_axis, pmf_axis), sensor in zip(axes.T, sensors.itertuples(), strict=True):
        deviations = sensor.sigma * np.linspace(-3.5, 3.5, 101)
        density = (
            np.exp(-((deviations / sensor.sigma) ** 2) / 2) / sensor.sigma / np.sqrt(2 * np.pi)
        )
        levels = np.arange(len(sensor.p0))
        for (name, colour), mean, pmf, bar_offset in zip(
            SPOT_COLOURS.items(), sensor.means, (sensor.p0, sensor.p1), (-0.2, 0.2), strict=True
        ):
            density_axis.plot(mean + deviations, density, color=colour, label=name)
            pmf_axis.bar(levels + bar_offset, pmf, 0.4, color=colour)
        density_axis.vlines(
            sensor.thresholds, 0, 1.1 * density.max(), GREY, linewidth=0.7, zorder=0
        )
        density_axis.set(xlabel="Grey level", ylim=(0, 1.1 * density.max()))
        density_axis.set_title(f"{format_sensor_name(sensor.bits)}\nC = {sensor.chernoff:.3g}")
        pmf_axis.set_xlabel("Level received")
        pmf_axis.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes[0, 0].set_ylabel("Probability density")
    axes[1, 0].set_ylabel("Probability")
    figure.legend(handles=axes[0, 0].get_lines(), loc="outside lower center", ncols=2)
    return figure


def plot_required_sensors(sensors_needed: pd.DataFrame) -> Figure:
    """Plot the sensors and bits per arm that each target error probability requires."""
    attainable = sensors_needed.dropna()
    if attainable.empty:
        return create_placeholder("These sensors are too weak to reach any of the target errors.")
    figure, axes = create_panels(1, 2, 2.6)
    labels = {"n": "Sensors needed per arm", "total_bits": "Bits sent per arm"}
    for axis, (column, label) in zip(axes[0], labels.items(), strict=True):
        for style, rows in group_rows_by_sensor(attainable):
            axis.plot(np.log10(rows["target_error"]), rows[column], **style)
        axis.set(xlabel="Target error probability", ylabel=label, ylim=(0, None))
        axis.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        format_log10_axis(axis.xaxis)
        axis.invert_xaxis()
    add_sensor_legend(figure, attainable)
    return figure
