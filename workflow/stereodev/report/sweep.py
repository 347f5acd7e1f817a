"""Summary figures of the parameter sweep."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stereodev.experiments.robustness.tables import ALL_SETTINGS, ENDS_BETTER, LEARNS_FASTER
from stereodev.report.style import (
    GREY,
    MODEL_COLOURS,
    PINK,
    VERDICT_COLOURS,
    create_panels,
    create_placeholder,
    escape_mathtext,
    set_row_labels,
)

CRITERIA = (ALL_SETTINGS, LEARNS_FASTER, ENDS_BETTER)
NO_CLAIMS_MESSAGE = "The sweep lacks the models or data sets that the paper's claims name."


def plot_sweep_verdict_fractions(fractions: pd.DataFrame) -> Figure:
    """Plot the fraction of parameter sets with each verdict, per claim and criterion."""
    fractions = fractions[~fractions["whole"]]
    claims = list(fractions["claim"].unique())
    figure, axes = create_panels(1, len(CRITERIA), 1 + 0.15 * len(claims), sharey=True)
    for axis, criterion in zip(axes[0], CRITERIA, strict=True):
        criterion_fractions = (
            fractions[fractions["reading"] == criterion].set_index("claim").loc[claims]
        )
        left_edges = np.zeros(len(claims))
        for verdict, colour in VERDICT_COLOURS.items():
            percentage = 100 * criterion_fractions[verdict.replace(" ", "_")].to_numpy()
            axis.barh(range(len(claims)), percentage, left=left_edges, color=colour)
            left_edges += percentage
        title = f"{criterion.capitalize()} ({criterion_fractions['settings'].max()})"
        axis.set(title=title, xlabel="Share of settings (%)", xlim=(0, 100))
    axes[0, 0].set_yticks(range(len(claims)), [escape_mathtext(claim) for claim in claims], size=7)
    axes[0, 0].set_ylim(len(claims) - 0.5, -0.5)
    handles = [Patch(color=colour, label=verdict) for verdict, colour in VERDICT_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def plot_effects_by_criterion(claims: pd.DataFrame) -> Figure:
    """Plot the changes in RMSE under the `LEARNS_FASTER` and `ENDS_BETTER` criteria."""
    plotted = claims[
        claims["baseline"].isin(["ND", "ND-restart"]) & (claims["reading"] != ALL_SETTINGS)
    ]
    plotted = plotted.dropna(subset="percent")
    if plotted.empty:
        return create_placeholder(NO_CLAIMS_MESSAGE)
    pairs = list(dict.fromkeys(zip(plotted["model"], plotted["baseline"], strict=True)))
    datasets = plotted["dataset"].unique()
    figure, axes = create_panels(2, len(datasets), 1 + 0.45 * len(pairs), sharex="col", sharey=True)
    for row_axes, criterion in zip(axes, CRITERIA[1:], strict=True):
        for axis, dataset in zip(row_axes, datasets, strict=True):
            axis.axvline(0, color=GREY, linewidth=0.8)
            panel = plotted[(plotted["reading"] == criterion) & (plotted["dataset"] == dataset)]
            for pair, group in panel.groupby(["model", "baseline"]):
                row_index, colour = pairs.index(pair), MODEL_COLOURS.get(pair[0], PINK)
                heights = row_index + np.linspace(-0.25, 0.25, len(group) + 2)[1:-1]
                axis.plot(
                    group["percent"], heights, ".", color=colour, markersize=3.5, alpha=0.6, mew=0
                )
                axis.plot(group["percent"].median(), row_index, "|", color="black", markersize=9)
            axis.set_title(f"{criterion.capitalize()}? {dataset}")
    set_row_labels(axes[0, 0], [f"{model} − {baseline}" for model, baseline in pairs])
    figure.supxlabel("Change in test RMSE (% of the baseline's)", size="medium")
    return figure


def plot_sweep_factor_importance(importance: pd.DataFrame) -> Figure:
    """Plot the fraction of the variance in each claim's effect that each sweep factor explains."""
    importance = importance[importance["control"] == "paper"]
    if importance.empty:
        return create_placeholder(f"{NO_CLAIMS_MESSAGE[:-1]}, or has no factor.")
    table = 100 * importance.pivot_table("variance_share", "claim", "factor", sort=False)
    table = table[table.mean().sort_values(ascending=False, kind="stable").index]
    figure, axes = create_panels(1, 1, 0.8 + 0.17 * len(table))
    axis = axes[0, 0]
    image = axis.imshow(table, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), percentage in np.ndenumerate(table):
        colour = "white" if percentage > 55 else "black"
        axis.text(column, row, f"{percentage:.0f}", ha="center", va="center", size=7, color=colour)
    axis.set_xticks(range(table.shape[1]), [name.replace(".", ".\n") for name in table], size=7)
    axis.set_yticks(range(len(table)), [escape_mathtext(claim) for claim in table.index], size=7)
    figure.colorbar(image, label="Share of the effect's variance (%)", pad=0.02)
    return figure


def plot_band_orders(errors: pd.DataFrame) -> Figure:
    """Plot each model's RMSE minus the RMSE of ND, with confidence intervals.

    The top row shows the staged models, one per band order, and the bottom row shows the unstaged
    models.
    """
    if errors.empty:
        return create_placeholder("Band order needs three or more bands.")
    datasets = errors["dataset"].unique()
    figure, axes = create_panels(2, len(datasets), 3.4, sharey="row")
    axes[0, 0].get_gridspec().set_height_ratios([2, 1])
    for column_axes, dataset in zip(axes.T, datasets, strict=True):
        dataset_errors = errors[errors["dataset"] == dataset]
        is_staged = dataset_errors["bands"].str.contains(",")
        for axis, rows in zip(
            column_axes, (dataset_errors[is_staged], dataset_errors[~is_staged]), strict=True
        ):
            axis.axvline(0, color=GREY, linewidth=0.8)
            for row_index, row in enumerate(rows.itertuples()):
                colour = MODEL_COLOURS.get(row.model, PINK)
                axis.plot([row.ci_low, row.ci_high], [row_index, row_index], color=colour)
                axis.plot(row.difference, row_index, "o", color=colour, markersize=4)
            names = rows["bands"] + rows["model"].map(
                lambda model: f" ({model})" if model in MODEL_COLOURS else ""
            )
            set_row_labels(axis, list(names.where(is_staged, rows["model"])))
            axis.locator_params(axis="x", nbins=4)
        column_axes[0].set_title(dataset)
    figure.supxlabel("Test RMSE minus ND's (pixels), with its interval", size="medium")
    return figure
