"""Pruned enumeration of type classes, for tilted distributions concentrated on a few levels.

The pruning *depth* is a negative log probability: outcomes whose contribution to the Chernoff bound
is below the fraction exp(−depth) are dropped.
"""

from collections.abc import Callable

import numpy as np

from stereodev.detection.limits import BudgetExceededError, OutcomeBudget
from stereodev.detection.logspace import compute_log_sum
from stereodev.detection.populations.base import RATIO_TOLERANCE, RatioPmf
from stereodev.detection.populations.groups import ClassEnumerator, PartialClasses
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.outcomes import Outcomes, compute_log_error_weight

LOG_TOLERANCE = np.log(1e-11)
INITIAL_DEPTH = 60.0


def enumerate_outcomes_by_pruning(arm: Arm) -> Outcomes:
    """Return the non-negligible type classes of `arm`, which must have identical sensors."""
    return enumerate_outcomes_with_deepening(
        arm, _enumerate_pruned_type_classes, OutcomeBudget().max_count
    )


def enumerate_outcomes_with_deepening(
    arm: Arm, enumerate_to_depth: Callable[[Arm, float, OutcomeBudget], RatioPmf], max_count: int
) -> Outcomes:
    """Call `enumerate_to_depth` at increasing depths until the pruned probability is negligible.

    If a call exceeds `max_count` outcomes, return the previous result with its larger error bound.
    """
    s, depth, best = arm.optimal_tilt, INITIAL_DEPTH, None
    log_scale = float(arm.compute_log_chernoff_bound(s))
    while True:
        budget = OutcomeBudget(max_count)
        try:
            ratio, log_mass, error_bound = enumerate_to_depth(arm, depth, budget)
        except BudgetExceededError:
            if best is None:
                raise
            return best
        evidence = ratio - arm.threshold
        outcomes = Outcomes(evidence, log_scale + log_mass + compute_log_error_weight(evidence, s))
        # Each enumerated outcome accounts for at most four truncations of mass exp(−depth). The
        # equivocation weights them by 2 + |evidence|, while the tilt decays with the evidence.
        max_evidence = depth * arm.tie_tolerance / RATIO_TOLERANCE
        max_weight = 2 + min(1 / max(min(s, 1 - s), 1e-100), max_evidence)
        log_pruned = log_scale - depth + np.log(4 * (1 + budget.used_count) * max_weight)
        log_rounding = (
            outcomes.compute_log_equivocation() + np.log(error_bound) if error_bound else -np.inf
        )
        best = outcomes._replace(log_error_bound=float(np.logaddexp(log_pruned, log_rounding)))
        excess = log_pruned - compute_log_sum(outcomes.log_error) - LOG_TOLERANCE
        if excess <= 0:
            return best
        depth += min(excess + 3, depth)


def bound_evidence(s: float, depth: np.ndarray | float) -> np.ndarray:
    """Return the lower and upper bound of the evidence whose log error weight exceeds −`depth`.

    The weight is that of `compute_log_error_weight` under the tilt `s`.
    """
    return np.multiply.outer([-1 / max(1 - s, 1e-100), 1 / max(s, 1e-100)], np.atleast_1d(depth))


def _enumerate_pruned_type_classes(arm: Arm, depth: float, budget: OutcomeBudget) -> RatioPmf:
    group, s = arm.sensors, arm.optimal_tilt
    enumerator, last_level = ClassEnumerator(group, s, depth, budget), group.level_count - 2
    classes = PartialClasses.from_totals(np.array([group.n]))
    classes = enumerator.assign_levels(classes, range(last_level))

    # The last count determines the evidence, which must be within `bound_evidence`.
    low, high = enumerator.bound_level_counts(classes, last_level)
    evidence = enumerator.compute_total_ratio(classes) - arm.threshold
    bounds = (bound_evidence(s, depth) - evidence) / (enumerator.ratios[-2] - enumerator.ratios[-1])
    low = np.clip(np.floor(bounds.min(axis=0)), low, high + 1).astype(int)
    high = np.clip(np.ceil(bounds.max(axis=0)), -1, high).astype(int)
    classes = enumerator.assign_level(classes, last_level, low, high)
    return RatioPmf(enumerator.compute_total_ratio(classes), classes.log_mass)
