"""Colours, matplotlib settings and layout helpers shared by all figures."""

from collections.abc import Iterable
from io import BytesIO
from itertools import cycle
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from PIL import Image

from stereodev.stats.verdicts import VERDICTS

# Okabe and Ito's palette, which is distinguishable with the common colour vision deficiencies.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PINK, BLACK, GREY = "#56B4E9", "#CC79A7", "#000000", "#8C8C8C"
PALETTE = (BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, BLACK, GREY)
# Paul Tol's muted palette, for user-defined models.
CUSTOM_MODEL_COLOURS = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677")
MODEL_COLOURS = {
    "ND": BLACK,
    "ND-restart": GREY,
    "C2M": BLUE,
    "F2M": VERMILION,
    "RD": GREEN,
    "C-CF-CMF": SKY,
    "F-CF-CMF": ORANGE,
}
VERDICT_COLOURS = dict(zip(VERDICTS, (BLUE, VERMILION, "#B0B0B0", "#E8E8E8"), strict=True))
PAGE_WIDTH = 7.2  # inches: two columns of a journal
PLACEHOLDER_HEIGHT = 0.6  # inches: less than the height of any figure with axes
AxisSharing = bool | Literal["row", "col"]

STYLE: dict = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # automatic title placement takes 10% of the rendering time
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # journals reject Type 3 fonts
    "figure.dpi": 200,
}


def create_panels(
    row_count: int,
    column_count: int,
    height: float,
    sharex: AxisSharing = False,
    sharey: AxisSharing = False,
) -> tuple[Figure, np.ndarray]:
    """Return a new figure of `PAGE_WIDTH` by `height` inches, and its 2-D array of axes."""
    figure = Figure(figsize=(PAGE_WIDTH, height), layout="constrained")
    axes = figure.subplots(row_count, column_count, squeeze=False, sharex=sharex, sharey=sharey)
    return figure, axes


def assign_model_colours(models: Iterable[str]) -> dict[str, str]:
    """Map each model to a colour that does not depend on the order of `models`."""
    custom_models = sorted(set(models) - set(MODEL_COLOURS))
    return MODEL_COLOURS | dict(zip(custom_models, cycle(CUSTOM_MODEL_COLOURS)))


def escape_mathtext(text: str) -> str:
    """Escape each `$` in `text`, which matplotlib would parse as a mathtext delimiter."""
    return text.replace("$", r"\$")


def create_placeholder(reason: str) -> Figure:
    """Create a placeholder figure that shows the text `reason` instead of a plot."""
    figure = Figure(figsize=(PAGE_WIDTH, PLACEHOLDER_HEIGHT))
    figure.text(0.5, 0.5, escape_mathtext(reason), ha="center", va="center", color=GREY)
    return figure


def is_placeholder(png: bytes) -> bool:
    """Return whether the image `png` is a placeholder: at most `PLACEHOLDER_HEIGHT` inches tall."""
    height = Image.open(BytesIO(png)).height / STYLE["figure.dpi"]
    return height <= PLACEHOLDER_HEIGHT


def truncate_label(name: str) -> str:
    """Shorten `name` to 32 characters with a central ellipsis, and escape it for matplotlib."""
    return escape_mathtext(name if len(name) <= 32 else f"{name[:17]}…{name[-14:]}")


def add_model_legend(figure: Figure, models: Iterable[str]) -> None:
    """Add a legend of `models` below the axes of `figure`, and enlarge the figure to make space."""
    models = list(models)
    colours = assign_model_colours(models)
    handles = [Line2D([], [], color=colours[model], linewidth=2) for model in models]
    labels = [truncate_label(model) for model in models]
    column_count = int(np.clip(100 // (max(map(len, labels)) + 4), 1, len(labels)))
    figure.legend(
        handles, labels, loc="outside lower center", ncols=column_count, columnspacing=1.2
    )
    figure.set_figheight(figure.get_figheight() + 0.16 * -(-len(labels) // column_count))


def set_row_labels(axis: Axes, names: list[str]) -> None:
    """Label the integer y positions of `axis` with `names`, from top to bottom."""
    axis.set_yticks(range(len(names)), [truncate_label(name) for name in names])
    axis.set_ylim(len(names) - 0.5, -0.5)
