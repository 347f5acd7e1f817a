"""Figures of error probability, information and saturation rates against the sensor count."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stereodev.report.detector_axes import (
    REFERENCE_LINE_STYLE,
    add_sensor_legend,
    convert_ln_to_log10,
    create_legend_handle,
    format_linear_count_axis,
    format_log10_axis,
    format_log_count_axis,
    group_rows_by_sensor,
)
from stereodev.report.style import create_panels, create_placeholder

QUANTITY_TITLES = {
    "hard_deficit": "Deficit between decisions",
    "soft_deficit": "Deficit between messages",
    "error": "Error probability",
}


def plot_error_probability(detection: pd.DataFrame) -> Figure:
    """Plot the exact error probability, its saddlepoint approximation and its Chernoff bound."""
    figure, ((error_axis, saddlepoint_axis, bound_axis),) = create_panels(1, 3, 2.7)
    for sensor_style, rows in group_rows_by_sensor(detection[detection["rel_error"] < 1]):
        error_axis.plot(rows["n"], convert_ln_to_log10(rows["log_error"]), **sensor_style)
        relative_difference = np.expm1(np.minimum(rows["log_saddlepoint"] - rows["log_error"], 100))
        saddlepoint_axis.plot(rows["n"], 100 * relative_difference, **sensor_style)
        bound_axis.plot(
            rows["n"],
            convert_ln_to_log10(rows["log_chernoff_bound"] - rows["log_error"]),
            **sensor_style,
        )
    error_axis.set(title="Exact", ylabel="Error probability")
    format_linear_count_axis(error_axis)
    saddlepoint_axis.set(title="Saddlepoint", ylabel="Difference from exact (%)")
    bound_axis.set(title="Chernoff bound", ylabel="Multiple of exact")
    for axis in (saddlepoint_axis, bound_axis):
        axis.axhline(0, **REFERENCE_LINE_STYLE)
        format_log_count_axis(axis, detection["n"])
    format_log10_axis(error_axis.yaxis)
    bound_axis.set_ylim(bottom=0)
    format_log10_axis(bound_axis.yaxis)
    add_sensor_legend(figure, detection)
    return figure


def plot_mutual_information(detection: pd.DataFrame, entropy: float) -> Figure:
    """Plot the mutual information, its deficit and the equivocation. `entropy` is in nats."""
    figure, ((information_axis, deficit_axis, equivocation_axis),) = create_panels(1, 3, 2.7)
    for sensor_style, rows in group_rows_by_sensor(detection):
        for kind, style in {
            "hard": sensor_style,
            "soft": {"color": sensor_style["color"], "ls": "--"},
        }.items():
            information_axis.plot(rows["n"], rows[f"{kind}_information"], **style)
            deficit_axis.plot(rows["n"], convert_ln_to_log10(rows[f"log_{kind}_deficit"]), **style)
        equivocation_axis.plot(rows["n"], np.exp(rows["log_equivocation"]), **sensor_style)
    information_axis.set(title="Between the arms", ylabel="Information (nats)")
    deficit_axis.set(title="Still missing", ylabel="Deficit (nats)")
    format_linear_count_axis(deficit_axis)
    equivocation_axis.set(title="Doubt left in one arm", ylabel="Equivocation (nats)")
    for axis in (information_axis, equivocation_axis):
        axis.axhline(entropy, linestyle=":", **REFERENCE_LINE_STYLE)
        axis.set_ylim(-0.03 * entropy, 1.05 * entropy)
        format_log_count_axis(axis, detection["n"])
    format_log10_axis(deficit_axis.yaxis)
    handles = [
        create_legend_handle("decisions"),
        create_legend_handle("messages", ls="--"),
        create_legend_handle("entropy of a spot", ls=":"),
    ]
    add_sensor_legend(figure, detection, handles)
    return figure


def plot_saturation_rates(detection: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Plot the decay rates of the information deficits and the error probability.

    The rates are plotted against the sensor count, relative to the Chernoff distance. `fits` holds
    the estimates for large sensor counts.
    """
    detection = detection[detection["chernoff"] > 0]
    if detection.empty:
        return create_placeholder("These sensors tell nothing about a spot, so nothing saturates.")
    figure, axes = create_panels(2, len(QUANTITY_TITLES), 4.4, sharey="row")
    for (ratio_axis, excess_axis), (quantity, title) in zip(
        axes.T, QUANTITY_TITLES.items(), strict=True
    ):
        for sensor_style, rows in group_rows_by_sensor(detection):
            slope, distance = rows[f"{quantity}_slope"], rows["chernoff"]
            ratio_axis.plot(rows["n"], slope / distance, **sensor_style)
            ratio_axis.plot(
                rows["n"], rows[f"{quantity}_rate"] / distance, "--", color=sensor_style["color"]
            )
            excess_axis.plot(rows["n"], rows["n"] * (slope - distance), **sensor_style)
        for sensor_style, fit in group_rows_by_sensor(fits[fits["reading"] == quantity]):
            for end in ("near", "far"):
                point = fit[f"n_{end}"], fit[f"excess_{end}"], fit[f"excess_{end}_margin"]
                excess_axis.errorbar(
                    *point, **sensor_style | {"markersize": 5, "markerfacecolor": "none"}
                )
        ratio_axis.axhline(1, **REFERENCE_LINE_STYLE)
        ratio_axis.set_title(title)
        excess_axis.axhline(0, **REFERENCE_LINE_STYLE)
        format_log_count_axis(ratio_axis, detection["n"])
        format_log_count_axis(excess_axis, [*detection["n"], *fits["n_near"], *fits["n_far"]])
    axes[0, 0].set(ylabel="Fall per sensor ÷ C", ylim=(0, 2.5))
    axes[1, 0].set_ylabel("N × (slope − C)")
    fit_handle = create_legend_handle(
        "fit at large N", marker="o", markerfacecolor="none", ls="none"
    )
    add_sensor_legend(
        figure,
        detection,
        [
            create_legend_handle("rate"),
            create_legend_handle("mean fall, −ln q / N", ls="--"),
            fit_handle,
        ],
    )
    return figure
