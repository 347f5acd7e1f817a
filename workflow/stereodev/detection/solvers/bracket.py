"""Proven lower and upper bounds on the error probability Pe, computed by contour integration.

The kernel of Pe itself, 1 / s(1−s), decays too slowly to be truncated. Two perturbed arms have
kernels with Gaussian decay:

- An arm with one additional, weak Gaussian sensor has an error of at most Pe.
- An arm with Gaussian jitter in its threshold has an error of at least Pe. It breaks ties
  uniformly at random.

One parameter, `smoothing`, is both the d′ of that sensor and the standard deviation of the jitter.
Both errors converge to Pe as `smoothing` goes to zero.
"""

from typing import NamedTuple

import numpy as np

from stereodev.detection.limits import BudgetExceededError
from stereodev.detection.logspace import bound_relative_error, compute_log, compute_log_sum
from stereodev.detection.solvers.arm import Arm, ErrorRates
from stereodev.detection.solvers.contour import (
    LOG_NEGLIGIBLE,
    IntegrationLimits,
    choose_contour,
    integrate_kernels,
)

# The half width of the bracket is smoothing² / 8 if the evidence has a smooth distribution. Its
# maximum is about smoothing / 5, which it reaches if every error is a tie.
SMOOTHING_WIDTHS = (0.02, 0.007, 0.002)
# Fallback settings for many neurons with low spike counts, whose characteristic function does not
# decay.
COARSE_SETTINGS = ((0.05, IntegrationLimits(-24.0)), (0.2, IntegrationLimits(-18.0)))
CONTOUR_MARGIN = 2.0**20
# An outcome with evidence u × smoothing widens the bracket by smoothing × φ(u) of its mass, and the
# jitter moves Q(u) of its mass to the other decision. Q/φ is at most √(π/2), and the remainder of
# this factor covers higher-order terms in the smoothing.
SPLIT_ERROR_FACTOR = 1.5


class Bracket(NamedTuple):
    """The logarithms of the lower and upper bounds on the error probability Pe.

    `log_terms` holds the two error terms of the arm with threshold jitter, `log_upper_terms` holds
    upper bounds on those terms, and `log_lower` is the lower bound on ln Pe.
    """

    log_terms: np.ndarray  # π0 P(false alarm) and π1 P(miss)
    log_upper_terms: np.ndarray  # Upper bounds on both, which sum to an upper bound on Pe.
    log_lower: float


def compute_contour_errors(arm: Arm, tolerance: float) -> ErrorRates:
    """Compute the error rates of `arm` by contour integration.

    The smoothing is reduced until `rel_error` is at most `tolerance` or stops decreasing.
    """
    alpha = choose_contour(arm, CONTOUR_MARGIN)
    if not 0 < alpha < 1:
        # Outside [0, 1], B(α) bounds the mass of the outcomes with the less frequent decision.
        log_minority, log_total = arm.compute_log_chernoff_bound([alpha, float(alpha > 1)])
        if log_minority < log_total + LOG_NEGLIGIBLE:
            log_terms = np.array([log_total, log_minority])[:: 1 if alpha < 0 else -1]
            return ErrorRates(*(log_terms - arm.log_priors), *[2 * np.exp(LOG_NEGLIGIBLE)] * 2)
    # A large α means that the evidence varies on a scale of 1/α.
    scale = 1 / max(1.0, abs(alpha), abs(1 - alpha))
    try:
        best = _estimate_rates(arm, alpha, SMOOTHING_WIDTHS[0] * scale, IntegrationLimits())
    except BudgetExceededError:
        return _estimate_coarse_rates(arm, alpha, scale)
    for smoothing in SMOOTHING_WIDTHS[1:]:
        # An error above the first width is due to rounding, which less smoothing can't reduce.
        if not tolerance < best.rel_error < SMOOTHING_WIDTHS[0]:
            break
        try:
            refined = _estimate_rates(arm, alpha, smoothing * scale, IntegrationLimits())
        except BudgetExceededError:
            break
        if refined.rel_error >= best.rel_error:
            break
        best = refined
    return best


def _estimate_coarse_rates(arm: Arm, alpha: float, scale: float) -> ErrorRates:
    """Return the error rates for the first entry of `COARSE_SETTINGS` that stays within budget."""
    for smoothing, limits in COARSE_SETTINGS:
        try:
            return _estimate_rates(arm, alpha, smoothing * scale, limits)
        except BudgetExceededError:
            continue
    raise BudgetExceededError


def _estimate_rates(
    arm: Arm, alpha: float, smoothing: float, limits: IntegrationLimits
) -> ErrorRates:
    """Estimate the error rates of `arm` for one value of `smoothing`.

    The rates of the arm with threshold jitter are rescaled so that the error probability equals the
    midpoint of its lower and upper bounds.
    """
    log_terms, log_upper_terms, log_lower = compute_bracket(arm, alpha, smoothing, limits)
    log_upper = compute_log_sum(log_upper_terms)
    lower = np.exp(min(log_lower - log_upper, 0.0))  # In units of the upper bound.
    log_error = log_upper + np.log((1 + lower) / 2)
    log_false_alarm, log_miss = log_terms - compute_log_sum(log_terms) + log_error - arm.log_priors
    rel_error = bound_relative_error(np.log(1 + lower), float(compute_log(1 - lower)))
    split_error = 2 * rel_error * (1 + SPLIT_ERROR_FACTOR / smoothing)
    return ErrorRates(log_false_alarm, log_miss, rel_error, split_error)


def compute_bracket(arm: Arm, alpha: float, smoothing: float, limits: IntegrationLimits) -> Bracket:
    """Compute lower and upper bounds on the error probability of `arm`.

    The bounds are the errors of the two perturbed arms that the module docstring describes,
    integrated along the contour with real part `alpha`.
    """

    def evaluate_kernels(s: np.ndarray) -> np.ndarray:
        jittered_false_alarm = np.exp((smoothing * s) ** 2 / 2) / s
        jittered_miss = np.exp((smoothing * (1 - s)) ** 2 / 2) / (1 - s)
        with_extra_sensor = np.exp(-(smoothing**2) * s * (1 - s) / 2) / (s * (1 - s))
        return np.stack([jittered_false_alarm, jittered_miss, with_extra_sensor])

    t_max = np.sqrt(-2 * limits.log_negligible) / smoothing
    values, error_bounds = integrate_kernels(arm, alpha, evaluate_kernels, t_max, limits)

    # A contour beyond a pole omits its residue, which is B(0) = Σ a or B(1) = Σ b.
    log_scale, log_total0, log_total1 = arm.compute_log_chernoff_bound([alpha, 0.0, 1.0])
    log_residue0 = log_total0 if alpha < 0 else -np.inf
    log_residue1 = log_total1 if alpha > 1 else -np.inf
    log_residues = np.array([log_residue0, log_residue1, max(log_residue0, log_residue1)])
    log_scales = np.maximum(log_residues, log_scale)
    values = values * np.exp(log_scale - log_scales) + np.exp(log_residues - log_scales)
    error_bounds = error_bounds * np.exp(log_scale - log_scales)
    return Bracket(
        # A value below its error bound is reported as equal to the bound.
        (log_scales + compute_log(np.maximum(values, error_bounds)))[:2],
        (log_scales + compute_log(np.abs(values) + error_bounds))[:2],
        float(log_scales[2] + compute_log(max(values[2] - error_bounds[2], 0.0))),
    )
