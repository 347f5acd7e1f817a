"""Enumeration of the non-negligible outcomes by meet-in-the-middle search.

The log-likelihood ratio is split into two partial sums, called halves, and the values of each half
are enumerated. Only pairs of values whose total evidence is near zero contribute to the error, and
binary search in a sorted half finds those pairs. Two arrays of 10^6 values thus cover 10^12
outcomes, of which one or two may dominate the sum.
"""

import numpy as np

from stereodev.detection.limits import MAX_OUTCOME_COUNT, BudgetExceededError, OutcomeBudget
from stereodev.detection.populations.base import RatioPmf
from stereodev.detection.populations.groups import ClassEnumerator, PartialClasses, expand_ranges
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.outcomes import Outcomes
from stereodev.detection.solvers.pruned import bound_evidence, enumerate_outcomes_with_deepening

CALL_OVERHEAD = 500  # The fixed cost of combining two terms, as an equivalent number of outcomes.


def enumerate_outcomes_by_halves(arm: Arm, max_count: int = OutcomeBudget().max_count) -> Outcomes:
    """Return the non-negligible outcomes of `arm`, found by meet-in-the-middle search.

    At most `max_count` outcomes are enumerated at each pruning depth.
    """
    can_split_levels = (
        arm.has_identical_sensors and arm.sensors.n > 1 and arm.sensors.level_count > 2
    )
    enumerate_pairs = _enumerate_level_halves if can_split_levels else _enumerate_term_halves
    return enumerate_outcomes_with_deepening(arm, enumerate_pairs, max_count)


def _enumerate_term_halves(arm: Arm, depth: float, budget: OutcomeBudget) -> RatioPmf:
    """Enumerate the log-likelihood ratio by splitting its independent terms into two halves.

    Each term is convolved with the half that has fewer values, and `_join_halves` combines the two
    halves.
    """
    halves = [RatioPmf(np.zeros(1), np.zeros(1))] * 2
    for term in arm.population.build_tilted_distribution(arm.optimal_tilt).enumerate_terms(
        depth, budget
    ):
        shorter, longer = sorted(halves, key=lambda half: half.ratio.size)
        halves = [_convolve_pmfs(shorter, term, depth, arm.tie_tolerance, budget), longer]
    return _join_halves(arm, halves[0], halves[1], depth, budget)


def _enumerate_level_halves(arm: Arm, depth: float, budget: OutcomeBudget) -> RatioPmf:
    """Enumerate the log-likelihood ratio of identical sensors by splitting their levels in two.

    One half has the less probable levels (`rare`), and the other has the more probable levels
    (`common`). The halves are joined separately for each number of sensors at the common levels.
    """
    group = arm.sensors
    enumerator = ClassEnumerator(group, arm.optimal_tilt, depth, budget)
    # Levels of negligible probability have no cost, so they don't count when choosing the split.
    split_index = group.level_count - max(2, (np.sum(enumerator.log_p > -depth) + 1) // 2)
    rare = enumerator.assign_levels(
        PartialClasses.from_totals(np.array([group.n])), range(split_index)
    )
    totals, total_indices = np.unique(rare.remaining, return_inverse=True)
    log_marginals = np.full(totals.size, -np.inf)
    np.logaddexp.at(log_marginals, total_indices, rare.log_mass)
    common = enumerator.assign_levels(
        PartialClasses.from_totals(totals, log_marginals), range(split_index, group.level_count - 1)
    )

    common_ratios = enumerator.compute_total_ratio(common)
    offsets = np.searchsorted(common.total, np.append(totals, group.n + 1))
    row_groups = np.split(np.argsort(total_indices), np.bincount(total_indices).cumsum()[:-1])
    joined, outcome_count = [RatioPmf(np.zeros(0), np.zeros(0))], 0
    for index, rare_rows in enumerate(row_groups):
        rows = slice(offsets[index], offsets[index + 1])
        first = RatioPmf(rare.ratio[rare_rows], rare.log_mass[rare_rows])
        second = RatioPmf(common_ratios[rows], common.log_mass[rows] - log_marginals[index])
        joined.append(_join_halves(arm, first, second, depth, budget))
        if (outcome_count := outcome_count + joined[-1].ratio.size) > MAX_OUTCOME_COUNT:
            raise BudgetExceededError
    ratios, log_masses, _ = zip(*joined, strict=True)
    return RatioPmf(np.concatenate(ratios), np.concatenate(log_masses))


def _convolve_pmfs(
    first: RatioPmf, second: RatioPmf, depth: float, tolerance: float, budget: OutcomeBudget
) -> RatioPmf:
    """Return the distribution of the sum of the independent terms `first` and `second`.

    Values with a probability below exp(−`depth`) are dropped. Adjacent values that differ by at
    most `tolerance` / 8 are merged, because such a difference is only rounding error.
    """
    budget.reserve_outcomes(first.ratio.size * second.ratio.size + CALL_OVERHEAD)
    log_mass = np.add.outer(first.log_mass, second.log_mass)
    is_kept = log_mass > -depth
    ratio = np.add.outer(first.ratio, second.ratio)[is_kept]
    order = np.argsort(ratio)
    ratio, log_mass = ratio[order], log_mass[is_kept][order]
    starts = np.flatnonzero(np.diff(ratio, prepend=-np.inf) > tolerance / 8)
    merge_error = np.max(np.maximum.reduceat(ratio, starts) - ratio[starts], initial=0.0)
    error_bound = first.error_bound + second.error_bound + merge_error
    return RatioPmf(ratio[starts], np.logaddexp.reduceat(log_mass, starts), error_bound)


def _join_halves(
    arm: Arm, first: RatioPmf, second: RatioPmf, depth: float, budget: OutcomeBudget
) -> RatioPmf:
    """Return the pairwise sums of the values of `first` and `second`, with their log masses.

    A pair is omitted if its mass times its error weight is provably below exp(−`depth`).
    """
    order = np.argsort(second.ratio)
    bounds = bound_evidence(arm.optimal_tilt, depth + first.log_mass)
    start, stop = np.searchsorted(second.ratio[order], bounds + arm.threshold - first.ratio)
    budget.reserve_outcomes(np.maximum(stop - start, 0).sum() + CALL_OVERHEAD)
    first_indices, sorted_indices = expand_ranges(start, stop - 1)
    second_indices = order[sorted_indices]
    return RatioPmf(
        first.ratio[first_indices] + second.ratio[second_indices],
        first.log_mass[first_indices] + second.log_mass[second_indices],
        first.error_bound + second.error_bound,
    )
