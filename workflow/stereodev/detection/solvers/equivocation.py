"""The equivocation E = H(hypothesis | response) of an arm, with a proven error bound."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.special import xlog1py, xlogy

from stereodev.detection.limits import BudgetExceededError, UnprovenError, check_rounding_error
from stereodev.detection.logspace import bound_relative_error, compute_log
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.contour import (
    LOG_NEGLIGIBLE,
    IntegrationLimits,
    choose_contour,
    integrate_kernels,
)
from stereodev.detection.solvers.solver import Enumerators, select_enumerators

TOLERANCE = 1e-8  # The solver stops at this relative error.
MAX_EQUIVOCATION_ERROR = 1e-5  # A result with a larger relative error counts as unproven.


def compute_prior_entropy(prior1: float) -> float:
    """Return the binary entropy of `prior1`, in nats."""
    return float(-xlogy(prior1, prior1) - xlog1py(1 - prior1, -prior1))


def compute_log_equivocation(arm: Arm, log_scale: float = -np.inf) -> tuple[float, float]:
    """Return the logarithm of the equivocation E of `arm`, and a bound on its relative error.

    The error is measured relative to max(E, exp(`log_scale`)).
    """
    if arm.has_zero_error:
        return -np.inf, 0.0
    min_rel_error, best = np.inf, 0.0
    for log_value, log_error_bound in _iterate_equivocation_estimates(arm):
        rel_error = bound_relative_error(max(log_value, log_scale), log_error_bound)
        if rel_error < min_rel_error:
            min_rel_error, best = rel_error, log_value
        if min_rel_error <= TOLERANCE:
            break
    if min_rel_error > MAX_EQUIVOCATION_ERROR + arm.rounding_error:
        raise UnprovenError(
            "no method can prove the equivocation: the log-likelihood ratio has too many values to "
            "enumerate, and gaps too wide to integrate. The typical cause is many sensors with "
            "several levels and very low noise"
        )
    check_rounding_error(arm.rounding_error, max(best, log_scale))
    log_entropy = float(np.log(compute_prior_entropy(arm.prior1)))
    return min(best, log_entropy), min_rel_error + arm.rounding_error


def _iterate_equivocation_estimates(arm: Arm) -> Iterator[tuple[float, float]]:
    """Yield one estimate of the equivocation of `arm` per method, in order of increasing cost.

    Each estimate is a pair of the log equivocation and the logarithm of its absolute error bound.
    """
    # An outcome contributes at most 2 ln 2 √(ab). That bound suffices if E is negligible.
    yield -np.inf, float(arm.compute_log_chernoff_bound(0.5)) + np.log(2 * np.log(2))
    fast_enumerators, slow_enumerators = select_enumerators(arm)
    yield from _estimate_equivocation_by_enumeration(arm, fast_enumerators)
    with suppress(BudgetExceededError):
        yield _estimate_equivocation_by_contour(arm)
    yield from _estimate_equivocation_by_enumeration(arm, slow_enumerators)


def _estimate_equivocation_by_enumeration(
    arm: Arm, enumerators: Enumerators
) -> Iterator[tuple[float, float]]:
    for enumerate_outcomes in enumerators.values():
        with suppress(BudgetExceededError):
            outcomes = enumerate_outcomes(arm)
            yield outcomes.compute_log_equivocation(), outcomes.log_error_bound


def _estimate_equivocation_by_contour(arm: Arm) -> tuple[float, float]:
    """Return the log equivocation of `arm` and the logarithm of its absolute error bound.

    The equivocation is the contour integral 1/2π ∫ B(s) π / (s (1−s) sin πs) dt.
    """
    alpha = choose_contour(arm, margin=0.5)  # The next poles are at −1 and 2.
    log_scale, residue = float(arm.compute_log_chernoff_bound(alpha)), 0.0
    if not 0 < alpha < 1:
        # Add the residue of the double pole, which is Σ a (1 + evidence) or Σ b (1 − evidence).
        pole, sign = (0.0, 1) if alpha < 0 else (1.0, -1)
        mean_weight = 1 + sign * (
            arm.population.build_tilted_distribution(pole).mean - arm.threshold
        )
        log_total = float(arm.compute_log_chernoff_bound(pole))
        if log_scale < log_total + LOG_NEGLIGIBLE:
            return log_total + np.log(mean_weight), log_scale + np.log(10)
        residue = mean_weight * np.exp(log_total - log_scale)

    def evaluate_kernel(s: np.ndarray) -> np.ndarray:
        s = np.where(alpha > 0.5, 1 - s, s)  # The kernel is symmetric, and this is accurate near 1.
        return np.pi / (s * (1 - s) * np.sin(np.pi * s))[None]

    (value,), (error_bound,) = integrate_kernels(
        arm, alpha, evaluate_kernel, -LOG_NEGLIGIBLE / np.pi, IntegrationLimits()
    )
    log_value = log_scale + float(compute_log(max(value + residue, 0.0)))
    return log_value, log_scale + np.log(error_bound)
