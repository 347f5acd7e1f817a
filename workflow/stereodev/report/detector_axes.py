"""Marker styles, legends and axis formats shared by the detector's figures."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from stereodev.report.style import BLACK, GREY, PALETTE

SENSOR_COUNT_LABEL = "Sensors per arm, N"
MARKERS = "os^Dv<"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
REFERENCE_LINE_STYLE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 0}


def format_sensor_name(bits: float) -> str:
    """Return a label such as `2 bits` for the bit depth `bits`, or `unquantised` for NaN."""
    return "unquantised" if pd.isna(bits) else f"{bits:g} bit{'s' if bits > 1 else ''}"


def get_sensor_style(bits: float) -> dict[str, Any]:
    """Return the plot colour and marker for sensors with the bit depth `bits`.

    Each bit depth has a distinct colour and a distinct marker, so either is enough to identify a
    series.
    """
    if pd.isna(bits):
        return {"color": BLACK, "marker": "x", "markersize": 3}
    return {"color": PALETTE[int(bits) - 1], "marker": MARKERS[int(bits) - 1], "markersize": 3}


def group_rows_by_sensor(table: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Group `table` by its `bits` column, and yield the plot style and the rows of each group."""
    return ((get_sensor_style(bits), rows) for bits, rows in table.groupby("bits", dropna=False))


def add_sensor_legend(
    figure: Figure, table: pd.DataFrame, extra_handles: Iterable[Line2D] = ()
) -> None:
    """Add a legend with one entry per bit depth in `table`, followed by `extra_handles`."""
    bit_depths = table["bits"].drop_duplicates().sort_values()
    handles = [
        Line2D([], [], label=format_sensor_name(bits), **get_sensor_style(bits))
        for bits in bit_depths
    ]
    handles += extra_handles
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 6))


def create_legend_handle(label: str, **style: Any) -> Line2D:
    """Create a legend entry with `label` and the line properties `style`, in grey by default."""
    return Line2D([], [], label=label, **{"color": GREY, **style})


def convert_ln_to_log10(log_values: Any) -> np.ndarray:
    """Convert the natural logarithms `log_values` to base 10, replacing infinities with NaN."""
    values = np.asarray(log_values, dtype=float) / np.log(10)
    return np.where(np.isfinite(values), values, np.nan)


def format_log10_axis(axis: Axis) -> None:
    """Format the ticks of `axis`, whose data are base-10 logarithms, as powers of ten.

    Matplotlib's logarithmic scale is not used, because it cannot represent values below the
    smallest float64.
    """
    low, high = sorted(axis.get_view_interval())
    if high - low < 2:
        axis.set_view_interval(np.floor(low), max(np.ceil(high), np.floor(low) + 1), ignore=True)
    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 3, 5, 10]))
    axis.set_major_formatter(
        FuncFormatter(lambda power, _: "10" + str(round(power)).translate(SUPERSCRIPTS))
    )


def format_log_count_axis(
    axes: Axes, counts: Iterable[float], label: str = SENSOR_COUNT_LABEL
) -> None:
    """Set a logarithmic x-axis with integer tick labels for `counts` of sensors or neurons."""
    counts = sorted(set(counts))
    axes.set_xscale("log")
    axes.set_xlim(counts[0] / 1.3, counts[-1] * 1.3)
    if len(counts) <= 6 and (np.diff(np.log(counts)) > np.log(counts[-1] / counts[0]) / 10).all():
        axes.set_xticks(counts)
    else:
        is_narrow_range = counts[-1] < 100 * counts[0]
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow_range else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    _set_count_labels(axes, label)


def format_linear_count_axis(axes: Axes) -> None:
    """Set the ticks and the label of a linear x-axis that shows sensor counts.

    With a logarithmic y-axis, an exponential decay then appears as a straight line.
    """
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, steps=[1, 2, 5, 10]))
    _set_count_labels(axes, SENSOR_COUNT_LABEL)


def _set_count_labels(axes: Axes, label: str) -> None:
    axes.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    axes.set_xlabel(label)
