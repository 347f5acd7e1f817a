"""Exact error rates of identical sensors, as a sum over all type classes."""

from math import comb

import numpy as np
from scipy.special import gammaln

from stereodev.detection.logspace import LOG_HALF, compute_log_sum
from stereodev.detection.populations.groups import expand_ranges
from stereodev.detection.solvers.arm import Arm, ErrorRates


def estimate_exact_cost(arm: Arm) -> int:
    """Return the number of array elements that `compute_exact_errors` keeps in memory."""
    if has_constant_decision(arm):
        return 1
    n, level_count = arm.sensors.n, arm.sensors.level_count
    tail_row_count = 1 if level_count == 2 else n + 1
    return comb(n + level_count - 2, level_count - 2) + tail_row_count * (n + 1)


def compute_exact_errors(arm: Arm) -> ErrorRates:
    """Compute the exact error rates of `arm`, whose sensors must be identical.

    The sensor counts of all intermediate levels are enumerated. The counts of the lowest and the
    highest level are summed as a binomial tail.
    """
    if has_constant_decision(arm):
        return _compute_constant_decision_errors(arm)
    group = arm.sensors
    log_factorial = gammaln(np.arange(group.n + 1) + 1.0)

    # The lowest and the highest level are assigned last. Arrays have one entry per partial class.
    remaining = np.array([group.n])
    log_mass0, ratio_sum = log_factorial[remaining], np.zeros(1)
    for level in range(1, group.level_count - 1):
        parent, count = expand_ranges(np.zeros_like(remaining), remaining)
        remaining = remaining[parent] - count
        log_mass0 = log_mass0[parent] + count * group.log_p0[level] - log_factorial[count]
        ratio_sum = ratio_sum[parent] + count * group.ratios[level]

    # With k of the remaining sensors at the highest level, the evidence is (k − tie_count) × step.
    step = group.ratios[-1] - group.ratios[0]
    tie_count = (arm.threshold - ratio_sum - remaining * group.ratios[0]) / step
    margin = arm.tie_tolerance / step
    first_tie = np.clip(np.ceil(tie_count - margin), 0, remaining + 1).astype(int)
    first_h1 = np.clip(np.floor(tie_count + margin) + 1, 0, remaining + 1).astype(int)

    totals = np.arange(remaining.min(), group.n + 1)
    rows = remaining - totals[0]

    def compute_log_rate(log_mass: np.ndarray, log_tails: np.ndarray, *starts: np.ndarray) -> float:
        # Random tie-breaking gives the mean of the rates with all ties and with none.
        log_rates = [compute_log_sum(log_mass + log_tails[rows, start]) for start in starts]
        return LOG_HALF + compute_log_sum(log_rates)

    upper_tails0 = _compute_log_tails(totals, group.log_p0[-1], group.log_p0[0], log_factorial)
    log_false_alarm = compute_log_rate(log_mass0, upper_tails0, first_tie, first_h1)
    lower_tails1 = _compute_log_tails(totals, group.log_p1[0], group.log_p1[-1], log_factorial)
    log_miss = compute_log_rate(
        log_mass0 + ratio_sum, lower_tails1, remaining + 1 - first_tie, remaining + 1 - first_h1
    )
    return ErrorRates(log_false_alarm, log_miss)


def _compute_log_tails(
    totals: np.ndarray, log_p: float, log_q: float, log_factorial: np.ndarray
) -> np.ndarray:
    """Return a table of the log binomial tails ln Σ_{j ≥ k} p^j q^(m−j) / (j! (m−j)!).

    The table has one row for each m in `totals`, and one column for each k from 0 to
    `log_factorial.size`.
    """
    j = np.arange(log_factorial.size)
    remaining = totals[:, None] - j
    log_tails = np.full((totals.size, j.size + 1), -np.inf)
    log_terms = (j * log_p - log_factorial) + (j * log_q - log_factorial)[np.maximum(remaining, 0)]
    np.copyto(log_tails[:, :-1], log_terms, where=remaining >= 0)
    return np.logaddexp.accumulate(log_tails[:, ::-1], axis=1)[:, ::-1]


def has_constant_decision(arm: Arm) -> bool:
    """Return whether `arm` makes one decision for all outcomes possible under both H0 and H1."""
    group, tolerance = arm.sensors, arm.tie_tolerance
    min_evidence, max_evidence = group.n * group.ratios[[0, -1]] - arm.threshold
    return bool(group.level_count == 1 or min_evidence > tolerance or max_evidence < -tolerance)


def _compute_constant_decision_errors(arm: Arm) -> ErrorRates:
    # Z(0) and Z(1) are the probabilities, under H0 and H1, of the outcomes possible under both.
    log_mass0, log_mass1 = arm.population.compute_log_z([0.0, 1.0])
    evidence = arm.sensors.n * arm.sensors.ratios[0] - arm.threshold
    if abs(evidence) <= arm.tie_tolerance:
        return ErrorRates(LOG_HALF + log_mass0, LOG_HALF + log_mass1)
    return ErrorRates(log_mass0, -np.inf) if evidence > 0 else ErrorRates(-np.inf, log_mass1)
