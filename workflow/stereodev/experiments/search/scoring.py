"""The objective function of the search, which measures how well a trial supports a goal."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from stereodev.config.statistics import StatisticsSettings
from stereodev.experiments.search.trials import TrialRow
from stereodev.stats.decision import compute_signed_margin

# A claim's utility is a normal CDF of its effect size, with this mean and standard deviation.
UTILITY_MIDPOINT, UTILITY_WIDTH = 0.5, 0.3
# This fraction of the baseline RMSE is added in quadrature to the standard deviation, so that a
# consistent but negligible difference has a small effect size.
MIN_RELATIVE_SD = 0.02
VIOLATION_SCALE = 0.1
MIN_UTILITY = 0.02


def compute_effect_sizes(rows: Sequence[TrialRow], statistics: StatisticsSettings) -> np.ndarray:
    """Return the signed margin of each row, in standard deviations of its paired differences."""
    with np.errstate(invalid="ignore", divide="ignore"):
        effect_sizes = [
            compute_signed_margin(
                row["kind"], row["difference"], row["baseline_rmse"], statistics.margin
            )
            / np.hypot(row["sd"], MIN_RELATIVE_SD * row["baseline_rmse"])
            for row in rows
        ]
    return np.nan_to_num(effect_sizes)


def compute_constraint_violation(rows: Sequence[TrialRow], statistics: StatisticsSettings) -> float:
    """Return the maximum violation of the learning constraint in `rows`.

    The violation of a row is its fraction of diverged seeds, plus the amount by which `guess_share`
    exceeds `statistics.barely_learns`. It is 0 if no run diverged and the errors are below chance
    level.
    """
    return max(
        max(row["guess_share"] - statistics.barely_learns, 0)
        + row["diverged"] / (row["n"] + row["diverged"])
        for row in rows
    )


def compute_utilities(
    rows: Sequence[TrialRow], claim_ids: Sequence[str], statistics: StatisticsSettings
) -> np.ndarray:
    """Return the utilities of the trial `rows`, which are in [0, 1].

    There is one element for each of `claim_ids`, and a last element for the learning constraint.
    Zero and negative effects both have a utility near 0. Maximising the raw effect sizes would
    instead converge to parameter sets at which all schedules are equivalent, because no effect is
    negative at those parameter sets.
    """
    if violation := compute_constraint_violation(rows, statistics):
        return np.append(np.zeros(len(claim_ids)), 0.5 * np.exp(-violation / VIOLATION_SCALE))
    rows_by_id = {row["claim_id"]: row for row in rows}
    sizes = compute_effect_sizes([rows_by_id[claim_id] for claim_id in claim_ids], statistics)
    return np.append(ndtr((sizes - UTILITY_MIDPOINT) / UTILITY_WIDTH), 1)


def aggregate_utility(utilities: np.ndarray) -> np.ndarray:
    """Return the geometric mean of `utilities` over the last axis.

    The geometric mean is high only if all utilities are high, which suits a goal that requires all
    of its claims to be supported.
    """
    return np.exp(np.log(utilities.clip(MIN_UTILITY, 1)).mean(axis=-1))


def group_rows_by_trial(
    tables: Iterable[pd.DataFrame], claim_ids: Sequence[str]
) -> Iterator[list[TrialRow]]:
    """For each trial in `tables`, yield a list of its rows whose `claim_id` is in `claim_ids`."""
    for table in tables:
        trials: dict[str, list[TrialRow]] = {}
        for row in table[table["claim_id"].isin(claim_ids)].to_dict("records"):
            trials.setdefault(row["trial"], []).append(row)
        yield from trials.values()
