"""Figures of the stimuli and of the filters' tuning."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from stereodev.report.style import create_panels, escape_mathtext


def plot_example_pairs(examples: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Figure:
    """Plot two example stereo pairs per data set.

    `examples` maps each data set name to its `left`, `right` and `disparity` arrays.
    """
    figure, axes = create_panels(len(examples), 2, 0.35 + 0.68 * len(examples), sharex=True)
    for row_axes, (dataset, (left, right, disparity)) in zip(axes, examples.items(), strict=True):
        order = np.argsort(disparity, kind="stable")
        for axis, item_index in zip(row_axes, order[[len(order) // 3, -1]], strict=True):
            pair = np.stack([left[item_index], right[item_index]])
            axis.imshow(pair, cmap="gray", vmin=0, vmax=1, aspect="auto", interpolation="none")
            axis.axhline(0.5, color="white", linewidth=1.5)
            axis.set_yticks([0, 1], ["left", "right"])
            axis.spines[:].set_visible(True)
            axis.set_title(
                f"{escape_mathtext(dataset)}, disparity {disparity[item_index]:.2g} px", loc="left"
            )
    for axis in axes[-1]:
        axis.set_xlabel("Position (pixels)")
    return figure


def plot_filter_tuning(
    disparities: np.ndarray,
    curves: np.ndarray,
    offsets: np.ndarray,
    disparity_range: tuple[int, int],
    bands: Sequence[str],
) -> Figure:
    """Plot the filters' disparity tuning `curves`, with one panel per band.

    `curves` has shape (disparities, bands, offsets), and `offsets` holds the phase offsets in
    radians. `disparity_range` holds the minimum and maximum stimulus disparity in pixels, and is
    drawn as a shaded region.
    """
    row_count = -(-len(bands) // 4)
    figure, axes = create_panels(row_count, min(len(bands), 4), 0.4 + 1.8 * row_count, sharey=True)
    for axis in axes.flat[len(bands) :]:
        axis.set_axis_off()
    degrees = np.degrees(offsets)
    colour_scale = ScalarMappable(Normalize(degrees.min(), degrees.max()), colormaps["cividis"])
    for axis, band, band_curves in zip(axes.flat, bands, curves.swapaxes(0, 1), strict=False):
        axis.axvspan(*disparity_range, color="0.93", linewidth=0)
        axis.set_prop_cycle(color=colour_scale.to_rgba(degrees))
        axis.plot(disparities, band_curves, linewidth=0.9)
        title = f"Band {band}" if band.isdigit() else f"{band.capitalize()} band"
        axis.set(title=title, xlabel="Disparity (pixels)", ylim=(0, 1.05))
    axes[0, 0].set_ylabel("Mean energy (share of peak)")
    figure.colorbar(colour_scale, ax=axes, label="Phase offset (degrees)", pad=0.02)
    return figure
