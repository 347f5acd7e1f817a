"""Figures of depth estimation and disparity tuning with random-dot stereograms."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stereodev.report.detector_axes import (
    MARKERS,
    REFERENCE_LINE_STYLE,
    add_sensor_legend,
    create_legend_handle,
    format_log_count_axis,
    format_sensor_name,
    group_rows_by_sensor,
)
from stereodev.report.style import PAGE_WIDTH, PALETTE, create_panels

INPUT_IMAGE_TITLES = {"left": "Left eye", "right": "Right eye", "truth": "True disparity"}
RESPONSE_TITLES = {"correlation": "Cross-correlation", "matching": "Cross-matching"}


def plot_depth_maps(images: pd.DataFrame) -> Figure:
    """Plot a stereogram, its true disparity map and the estimated depth maps.

    The depth maps form a grid with one row per bit depth and one column per sensor count.
    """
    images = images.assign(pixels=[np.stack(rows) for rows in images["pixels"]])
    maps = images[images["image"] == "depth"].pivot(index="bits", columns="n", values="pixels")
    images_by_name = images.set_index("image")["pixels"]
    max_abs_value = max(np.abs(pixels).max() for pixels in images["pixels"])
    # The cividis colour map is designed for the common colour vision deficiencies.
    depth_colour_scale = {
        "cmap": "cividis",
        "vmin": -max_abs_value - 0.5,
        "vmax": max_abs_value + 0.5,
    }

    panel_size = min(PAGE_WIDTH / maps.shape[1], 1.6)
    heights = [2.1, panel_size * len(maps) + 0.1]
    figure = Figure(figsize=(PAGE_WIDTH, sum(heights)), layout="constrained")
    subfigures = figure.subfigures(2, 1, squeeze=False, height_ratios=heights)
    input_subfigure, map_subfigure = subfigures[:, 0]
    for axis, (name, title) in zip(
        input_subfigure.subplots(1, 3), INPUT_IMAGE_TITLES.items(), strict=True
    ):
        colour_scale = (
            depth_colour_scale if name == "truth" else {"cmap": "gray", "vmin": 0, "vmax": 1}
        )
        axes_image = axis.imshow(images_by_name[name], interpolation="none", **colour_scale)
        axis.set(title=title, xticks=[], yticks=[], frame_on=False)
    input_subfigure.colorbar(
        axes_image, label="Disparity (spots)", ticks=MaxNLocator(4, integer=True)
    )

    axes = map_subfigure.subplots(*maps.shape, squeeze=False)
    for axis, pixels in zip(axes.flat, maps.to_numpy().flat, strict=True):
        axis.imshow(pixels, interpolation="none", **depth_colour_scale)
        axis.set(xticks=[], yticks=[], frame_on=False)
    for axis, sensor_count in zip(axes[0], maps.columns, strict=True):
        axis.set_title(f"N = {sensor_count:,}")
    for axis, bits in zip(axes[:, 0], maps.index, strict=True):
        axis.set_ylabel(format_sensor_name(bits))
    return figure


def plot_depth_accuracy(depth: pd.DataFrame) -> Figure:
    """Plot the mean and range of the depth accuracy against the sensor count."""
    figure, ((axis,),) = create_panels(1, 1, 2.7)
    for style, rows in group_rows_by_sensor(depth):
        accuracy = 100 * rows.groupby("n")["accuracy"].agg(["mean", "min", "max"])
        axis.plot(accuracy.index, accuracy["mean"], **style)
        axis.vlines(accuracy.index, accuracy["min"], accuracy["max"], style["color"], linewidth=0.8)
    axis.axhline(100 * depth["noiseless_accuracy"].mean(), linestyle="--", **REFERENCE_LINE_STYLE)
    axis.axhline(100 * depth["chance"].mean(), linestyle=":", **REFERENCE_LINE_STYLE)
    axis.set(ylabel="Spots at the right depth (%)", ylim=(0, 102))
    format_log_count_axis(axis, depth["n"])
    add_sensor_legend(
        figure,
        depth,
        [
            create_legend_handle("arms that never err", ls="--"),
            create_legend_handle("chance", ls=":"),
        ],
    )
    return figure


def plot_dot_tuning(tuning: pd.DataFrame) -> Figure:
    """Plot the expected and measured responses against the shift, for each dot type."""
    figure, axes = create_panels(1, len(RESPONSE_TITLES), 2.6, sharey=True)
    for axis, (response, title) in zip(axes[0], RESPONSE_TITLES.items(), strict=True):
        groups = tuning.groupby("dots", sort=False)
        for (dots, rows), colour, marker in zip(groups, PALETTE[3:], MARKERS, strict=False):
            axis.plot(rows["shift"], rows[f"expected_{response}"], color=colour)
            axis.plot(rows["shift"], rows[response], marker, color=colour, ms=4, label=dots)
        axis.set(title=title, xlabel="Shift from the true disparity (spots)")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0, 0].set_ylabel("Mean response")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
