"""Power analysis of the paired t-test, from the observed standard deviation of the differences."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import optimize, stats

from stereodev.config.statistics import StatisticsSettings

MAX_SEED_INCREMENTS = 40  # The t-test requires a few more seeds than the normal approximation.
MAX_SEED_COUNT = 1e15  # Doubles cannot represent every integer far above this value.


def compute_power(
    effect_size: np.ndarray | float, seed_count: np.ndarray | float, alpha: np.ndarray | float
) -> np.ndarray:
    """Return the probability that a two-tailed t-test rejects with the correct sign.

    `effect_size` is in standard deviations of the paired differences.
    """
    critical_value = stats.t.isf(alpha / 2, seed_count - 1)
    return stats.nct.sf(critical_value, seed_count - 1, effect_size * np.sqrt(seed_count))


def compute_required_seeds(
    effect_size: np.ndarray, alpha: np.ndarray, target_power: float
) -> np.ndarray:
    """Return the minimum seed count that reaches `target_power`, for each `effect_size`.

    A count that would exceed `MAX_SEED_COUNT` is NaN.
    """
    with np.errstate(divide="ignore", over="ignore"):
        estimate = ((stats.norm.isf(alpha / 2) + stats.norm.ppf(target_power)) / effect_size) ** 2
    counts = np.where(estimate <= MAX_SEED_COUNT, np.maximum(np.floor(estimate), 2), np.nan)
    is_underpowered = np.isfinite(effect_size) & np.isfinite(counts)
    for _ in range(MAX_SEED_INCREMENTS):
        rows = np.flatnonzero(is_underpowered)
        power = compute_power(effect_size[rows], counts[rows], alpha[rows])
        is_underpowered[rows] = power < target_power
        counts += is_underpowered
    return counts


@cache
def compute_detectable_effect_size(seed_count: int, alpha: float, target_power: float) -> float:
    """Return the effect size at which the power of a paired t-test equals `target_power`.

    Return NaN if `seed_count` is less than 2.
    """
    if seed_count < 2:
        return np.nan
    upper_bound = (stats.t.isf(alpha / 2, seed_count - 1) + 5) * 5 / np.sqrt(seed_count)
    return optimize.brentq(
        lambda size: compute_power(size, seed_count, alpha) - target_power, 0, upper_bound
    )


def build_power_table(
    comparisons: pd.DataFrame, statistics: StatisticsSettings, study_columns: tuple[str, ...] = ()
) -> pd.DataFrame:
    """Return the required seed count and the detectable effect for each row of `comparisons`.

    Both are computed at the significance level α, and at the strictest level of Holm's method,
    which is α divided by the family size. If `comparisons` contains several studies,
    `study_columns` names the columns that identify a study.
    """
    table = comparisons[
        [*study_columns, "dataset", "model", "baseline", "n", "sd", "test", "family"]
    ].copy()
    table["effect"] = statistics.effect * comparisons["baseline_rmse"]
    family_sizes = comparisons.groupby([*study_columns, "family"])["n"].transform("size").to_numpy()
    effect_size = (table["effect"] / table["sd"]).to_numpy(float)
    for suffix, alpha in {
        "": np.full(len(table), statistics.alpha),
        "_holm": statistics.alpha / family_sizes,
    }.items():
        required_seeds = compute_required_seeds(effect_size, alpha, statistics.power)
        table[f"seeds_needed{suffix}"] = pd.array(required_seeds, dtype="Int64")
        detectable_sizes = [
            compute_detectable_effect_size(*test, statistics.power)
            for test in zip(table["n"], alpha, strict=True)
        ]
        table[f"detectable{suffix}"] = table["sd"] * np.array(detectable_sizes, float)
    return table
