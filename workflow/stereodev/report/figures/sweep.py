"""Specifications of the figures of the parameter sweep."""

from collections.abc import Iterable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from stereodev.config.hypotheses import USER_DEFINED
from stereodev.experiments.robustness.tables import unify_claim_texts
from stereodev.report.figures.spec import FigureSpec
from stereodev.report.specification import plot_specification_curves
from stereodev.report.sweep import (
    plot_band_orders,
    plot_effects_by_criterion,
    plot_sweep_factor_importance,
    plot_sweep_verdict_fractions,
)
from stereodev.stats.claim_definitions import PAPER_HYPOTHESES


def _draw_specification_curves(
    hypothesis_id: str, claims: pd.DataFrame, factors: Iterable[str]
) -> Figure:
    """Draw the specification curves of the paper's hypothesis `hypothesis_id`.

    If `hypothesis_id` is USER_DEFINED, draw the curves of all user-defined hypotheses instead.
    """
    claims = unify_claim_texts(claims)
    ids = claims["hypothesis_id"].where(
        claims["hypothesis_id"].isin(list(PAPER_HYPOTHESES)), USER_DEFINED
    )
    return plot_specification_curves(claims[ids == hypothesis_id], list(factors))


def _draw_effects_by_criterion(claims: pd.DataFrame) -> Figure:
    return plot_effects_by_criterion(unify_claim_texts(claims))


FIGURES = {
    "verdict_shares": FigureSpec(plot_sweep_verdict_fractions, ("robustness_shares",)),
    **{
        f"specification_{hypothesis_id}": FigureSpec(
            partial(_draw_specification_curves, hypothesis_id),
            ("robustness_claims",),
            ("sweep.factors",),
        )
        for hypothesis_id in (USER_DEFINED, *PAPER_HYPOTHESES)
    },
    "faster_or_better": FigureSpec(_draw_effects_by_criterion, ("robustness_claims",)),
    "factors": FigureSpec(plot_sweep_factor_importance, ("robustness_factors",)),
    "band_order": FigureSpec(plot_band_orders, ("band_order",)),
}
