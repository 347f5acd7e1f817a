"""Verdicts on whether Gross's exponential saturation holds for other neural populations."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from stereodev.experiments.detection.rates import (
    CONFIDENCE,
    QUANTITY_LABELS,
    combine_quantity_verdicts,
)
from stereodev.experiments.populations.cells import ALL_BANDS
from stereodev.experiments.populations.growth import MAX_FITTED_NEURONS, NOISE_LABELS
from stereodev.stats.summary import combine_verdicts, format_verdict_counts
from stereodev.stats.verdicts import (
    BEYOND_GROSS,
    CLAIM_COLUMNS,
    CONTRADICTED,
    INCONCLUSIVE,
    NOT_TESTED,
    SUPPORTED,
)

CELLS_CLAIM = "Energy cells, read out linearly, are worth as much as independent sensors"
CELLS_TOLERANCE = 0.15  # relative to d′²


def evaluate_population_claims(saturation: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Return a claims table with one row per noise model and one row for the energy cells."""
    rows = [
        (
            f"Information saturates exponentially under {label}",
            BEYOND_GROSS,
            *_evaluate_saturation_claim(saturation[saturation["noise"] == noise]),
        )
        for noise, label in NOISE_LABELS.items()
    ]
    rows.append((CELLS_CLAIM, BEYOND_GROSS, *_evaluate_cells_claim(cells)))
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def _evaluate_saturation_claim(fits: pd.DataFrame) -> tuple[str, str]:
    """Return the verdict and the evidence text for the `fits` of one noise model."""
    if fits.empty:
        return NOT_TESTED, (
            f"The neurons are too weak to settle to a rate by N = {MAX_FITTED_NEURONS:,}, "
            "or are at their limit from the start."
        )
    first_fit, verdict = fits.iloc[0], combine_quantity_verdicts(fits["exponential"])
    size_range = f"N = {first_fit['n_first']:,} to {first_fit['n_last']:,}"
    if verdict == CONTRADICTED:
        low, high = (f"{power:+.2f}" for power in (fits["power"].min(), fits["power"].max()))
        powers = low if low == high else f"{low} to {high}"
        evidence = f"From {size_range} the distance to the limit goes as N to the power {powers}."
    else:
        slope_change = (fits["slope_far"] / fits["slope_near"] - 1).abs().max()
        evidence = (
            f"From {size_range} the fall is {fits['slope_far'].median():.3g} log units per neuron, "
            f"steady to {slope_change:.1%}."
        )
    if first_fit["log_floor"] > -np.inf:
        evidence += f" No number of neurons errs less than {np.exp(first_fit['log_floor']):.3g}."
    if fits["exponential"].nunique() > 1:
        quantity_verdicts = (
            f"{row.exponential} for {QUANTITY_LABELS[row.reading]}" for row in fits.itertuples()
        )
        evidence += f" It is {', '.join(quantity_verdicts)}."
    return verdict, evidence


def _evaluate_cells_claim(cells: pd.DataFrame) -> tuple[str, str]:
    """Return the verdict and the evidence text for `CELLS_CLAIM`.

    At the largest cell count in `cells`, the bias-corrected d′² is compared with its prediction for
    independent cells. The comparison uses d′² because d′² / 8 is the error exponent.
    """
    cells = cells[cells["band"] == ALL_BANDS]
    rows = cells[cells["cells"] == cells["cells"].max()]
    cell_count, trial_count = rows["cells"].iloc[0], rows["trials"].iloc[0]
    degrees_of_freedom, bias = 2 * trial_count - 2, 2 / trial_count
    if degrees_of_freedom - cell_count - 3 <= 0:
        return INCONCLUSIVE, (
            f"{trial_count:,} trials are too few to measure {cell_count:,} cells' worth."
        )
    measured, predicted = rows["ideal_d_prime"] ** 2, rows["independent_d_prime"] ** 2

    def compute_standard_error(squared_d_prime: pd.Series, dimension_count: int) -> pd.Series:
        """Return the standard error of the unbiased estimate of d′² for Gaussian responses."""
        sampling_term = 2 * bias * squared_d_prime + bias**2 * cell_count
        numerator = squared_d_prime**2 + sampling_term * (degrees_of_freedom - 1)
        return np.sqrt(2 * numerator / (degrees_of_freedom - dimension_count - 3))

    # The two estimates use the same trials, so their standard errors are added linearly.
    margin = compute_standard_error(measured, cell_count) + compute_standard_error(predicted, 1)
    margin *= -ndtri((1 - CONFIDENCE) / 2 / len(rows))
    difference, tolerance = (measured - predicted).abs(), CELLS_TOLERANCE * predicted
    verdicts = np.select(
        [difference + margin < tolerance, difference - margin > tolerance],
        [SUPPORTED, CONTRADICTED],
        INCONCLUSIVE,
    )
    median_row = rows.sort_values("disparity").iloc[(len(rows) - 1) // 2]
    return combine_verdicts(verdicts), (
        f"At a disparity of {median_row['disparity']:g} px, {cell_count:,} cells have a "
        f"discriminability (d′) of {median_row['ideal_d_prime']:.2f}, where independence promises "
        f"{median_row['independent_d_prime']:.2f}. The predicted error is "
        f"{median_row['independent_error']:.2g} if they are independent and "
        f"{median_row['covariance_error']:.2g} with their covariance; "
        f"new trials gave {median_row['measured_error']:.2g}. "
        f"Over the disparities: {format_verdict_counts(verdicts)}."
    )
