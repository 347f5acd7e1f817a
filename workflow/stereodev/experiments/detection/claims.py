"""Verdicts on the claims of Gross, computed from the `saturation_fits` and `imax` tables."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from stereodev.experiments.detection.rates import (
    CONFIDENCE,
    MAX_SENSOR_COUNT,
    QUANTITY_LABELS,
    combine_quantity_verdicts,
)
from stereodev.stats.summary import combine_verdicts
from stereodev.stats.verdicts import (
    CLAIM_COLUMNS,
    GROSS,
    INCONCLUSIVE,
    NOT_TESTED,
    SUPPORTED,
)

# Each key is the column of `saturation_fits` that has the claim's verdict for each quantiser.
RATE_CLAIMS = {
    "exponential": "Information between the arms saturates exponentially with N",
    "approaches_as_1_over_n": "The rate of saturation approaches the Chernoff distance as 1/N",
    "from_above": "The rate of saturation approaches the Chernoff distance from above",
}
IMAX_CLAIM = "Arms that learn by Imax share the information that the theory predicts"
MIN_INFORMATION = 1e-12  # in nats; smaller values are rounding error and have no relative gap


def evaluate_detection_claims(
    fits: pd.DataFrame, imax: pd.DataFrame, tolerance: float
) -> pd.DataFrame:
    """Return a table with the verdict and the evidence for each of Gross's claims.

    `fits` determines the claims about the saturation rate. A quantity supports such a claim only if
    the fits of all quantisers support it, and the verdict is inconclusive unless all quantities
    agree. `tolerance` is the maximum relative difference between the information in `imax` and its
    theoretical value.
    """
    rows = [
        (claim, GROSS, *_evaluate_rate_claim(fits, verdict_column))
        for verdict_column, claim in RATE_CLAIMS.items()
    ]
    rows.append((IMAX_CLAIM, GROSS, *_evaluate_imax_claim(imax, tolerance)))
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def _evaluate_rate_claim(fits: pd.DataFrame, verdict_column: str) -> tuple[str, str]:
    """Return the verdict and the evidence text of the claim in `verdict_column` of `fits`."""
    if fits.empty:
        return NOT_TESTED, (
            f"The sensors are too weak to settle to a rate by N = {MAX_SENSOR_COUNT:,}, "
            "or too sharp for their error to be computed."
        )
    fits_by_label = {
        label: rows
        for quantity, label in QUANTITY_LABELS.items()
        if not (rows := fits[fits["reading"] == quantity]).empty
    }
    verdicts = {
        label: combine_verdicts(rows[verdict_column]) for label, rows in fits_by_label.items()
    }
    verdict = combine_quantity_verdicts(verdicts.values())

    slope_change = (fits["slope_far"] / fits["slope_near"] - 1).abs().max()
    prefix, value_column, format_spec = {
        "exponential": (
            f"From N = {fits['n_near'].min():,} to {fits['n_far'].max():,} the fall is steady to "
            f"{slope_change:.2%}. In log units per sensor it is",
            "slope_far",
            ".3g",
        ),
        "approaches_as_1_over_n": (
            "The gap between rate and Chernoff distance "
            f"({_format_range(fits['chernoff'], '.3g')}) goes as N to the power",
            "power",
            "+.2f",
        ),
        "from_above": ("N × (rate − Chernoff distance) is", "excess_far", "+.2f"),
    }[verdict_column]
    if len(set(verdicts.values())) > 1:
        values = ", ".join(
            f"{_format_range(rows[value_column], format_spec)} for {label} ({verdicts[label]})"
            for label, rows in fits_by_label.items()
        )
        suffix = " Our copy of the paper doesn't say which it means."
    else:
        value_range = _format_range(fits[value_column], format_spec)
        values, suffix = f"{value_range} under {len(fits_by_label)} readings", ""
    bits = ", ".join(map(str, fits["bits"].unique()))
    is_inconclusive = fits[verdict_column] == INCONCLUSIVE
    if inconclusive_bits := ", ".join(map(str, fits["bits"][is_inconclusive].unique())):
        bits += f"; too uneven to tell for {inconclusive_bits}"
    return verdict, f"{prefix} {values} (bits: {bits}).{suffix}"


def _evaluate_imax_claim(imax: pd.DataFrame, tolerance: float) -> tuple[str, str]:
    """Return the verdict and the evidence text of the claim that Imax matches the theory."""
    # Exclude cases in which the resolution of near ties changes the theoretical information by more
    # than `tolerance`, because the theory then predicts no single value.
    is_stable = imax["theory_sway"] <= tolerance * imax["theory_information"]
    runs = imax[is_stable & (imax["theory_information"] > MIN_INFORMATION)]
    if runs.empty:
        return NOT_TESTED, (
            "At these sensor counts the theory predicts no shared information, or one that turns "
            "on ties."
        )
    seed_count = runs["seed"].nunique()
    if seed_count < 2:
        return NOT_TESTED, "An interval needs two or more imax_seeds."

    runs = runs.assign(
        gap=runs["information"] / runs["theory_information"] - 1,
        log_error_ratio=runs["log_error"] - runs["theory_log_error"],
    )
    cases = runs.groupby(["bits", "n"], dropna=False)
    gaps, standard_errors = cases["gap"].mean(), cases["gap"].sem()
    margins = stdtrit(seed_count - 1, (1 + CONFIDENCE) / 2) * standard_errors
    is_equivalent = gaps.abs() + margins < tolerance
    # The paper claims that some arms trained by Imax match the theory. A match in this
    # implementation supports the claim, but a mismatch does not contradict it.
    verdict = SUPPORTED if is_equivalent.all() else INCONCLUSIVE

    evidence = (
        f"Information is shown to be within {100 * tolerance:g}% of theory in "
        f"{is_equivalent.sum()} of {len(gaps)} cases ({seed_count} seeds each), with a largest gap "
        f"of {gaps.iloc[gaps.abs().argmax()]:+.1%}"
    )
    log_ratio = runs["log_error_ratio"].max()
    if abs(log_ratio) < np.log(1e3):
        evidence += f"; a run's error is up to {np.exp(log_ratio):.2f} times the least possible"
    elif np.isfinite(log_ratio):
        evidence += (
            f"; a run's error is up to {log_ratio / np.log(10):,.0f} orders of magnitude higher"
        )
    if excluded_count := imax.groupby(["bits", "n"], dropna=False).ngroups - len(gaps):
        evidence += (
            f". Ties or a lack of information leave no firm prediction in {excluded_count} more"
        )
    if verdict == INCONCLUSIVE:
        evidence += ". The arms and the sample are ours: try more imax_train_spots or imax_seeds"
    return verdict, f"{evidence}."


def _format_range(values: pd.Series, format_spec: str) -> str:
    """Format the minimum and maximum of `values` as "low to high", or as one number if equal."""
    low, high = format(values.min(), format_spec), format(values.max(), format_spec)
    return low if low == high else f"{low} to {high}"
