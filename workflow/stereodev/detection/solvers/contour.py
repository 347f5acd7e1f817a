"""Integrals of B(s) K(s) / 2π along a contour s = α + it, where B(s) = π0^(1−s) π1^s Z(s).

B(s) is the sum of a^(1−s) b^s over all outcomes, so such an integral is a sum over all outcomes of
the function of a and b whose transform is the kernel K. The trapezoid rule has three sources of
error, and this module bounds each: aliasing, omitted points, and rounding.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from stereodev.detection.limits import BudgetExceededError
from stereodev.detection.logspace import EPSILON
from stereodev.detection.populations.base import (
    TiltedDistribution,
    apply_function_in_chunks,
    split_points_into_chunks,
)
from stereodev.detection.solvers.arm import Arm

LOG_NEGLIGIBLE = -50.0  # The log truncation level, relative to the integrand at t = 0.
MAX_EVALUATIONS = 60_000_000  # points × terms, which takes a few seconds
# The bisection for peaks starts with this many intervals, and stops at this many points in each.
INITIAL_INTERVAL_COUNT, LEAF_SIZE = 16, 8
POLES = np.array([[0.0], [0.0], [1.0], [1.0]])
DIRECTIONS = np.array([[1], [-1], [1], [-1]])


class Integrals(NamedTuple):
    """The integral of each kernel and a bound on its absolute error, both divided by B(α)."""

    values: np.ndarray
    error_bounds: np.ndarray


class IntegrationLimits(NamedTuple):
    """The accuracy and cost limits of a contour integral.

    Contributions below the relative size exp(`log_negligible`) are omitted. `max_evaluations`
    limits the number of quadrature points times the number of terms.
    """

    log_negligible: float = LOG_NEGLIGIBLE
    max_evaluations: int = MAX_EVALUATIONS


def choose_contour(arm: Arm, margin: float) -> float:
    """Return the real part α of the contour that minimises the peak magnitude of the integrand.

    α is restricted to [−`margin`, 1 + `margin`]. Minimising the peak minimises cancellation, and
    avoids the poles that every kernel has at 0 and 1.
    """

    def compute_log_peaks(alphas: np.ndarray) -> np.ndarray:
        is_valid = (np.abs(alphas - 0.5) <= 0.5 + margin) & (alphas != 0) & (alphas != 1)
        log_peaks, alphas = np.full(alphas.shape, np.inf), alphas[is_valid]
        log_peaks[is_valid] = arm.compute_log_chernoff_bound(alphas) - np.log(
            np.abs(alphas * (1 - alphas))
        )
        return log_peaks

    # The peak has one minimum on each side of each pole, so a coarse grid locates all of them.
    exponents = np.arange(-40.0, 20, 4) - 1
    best_exponents = exponents[compute_log_peaks(POLES + DIRECTIONS * 2**exponents).argmin(axis=1)]
    alphas = POLES + DIRECTIONS * 2 ** (best_exponents[:, None] + np.arange(-3.5, 5.5, 0.5))
    alphas = np.append(arm.population.find_saddlepoint(arm.threshold, -margin, 1 + margin), alphas)
    return float(alphas[compute_log_peaks(alphas).argmin()])


def integrate_kernels(
    arm: Arm,
    alpha: float,
    evaluate_kernels: Callable[[np.ndarray], np.ndarray],
    t_max: float,
    limits: IntegrationLimits,
) -> Integrals:
    """Integrate B(s) K(s) / 2π along s = `alpha` + it for each kernel K.

    `evaluate_kernels` maps an array s of shape (points,) to kernel values of shape
    (kernels, points). The kernel values must be negligible for t > `t_max`.
    """
    step, term_count = (
        _choose_quadrature_step(arm, alpha, limits.log_negligible),
        arm.population.term_count,
    )
    tilted = arm.population.build_tilted_distribution(alpha)
    mean_evidence = tilted.mean - arm.threshold

    peak = np.abs(evaluate_kernels(np.array([alpha + 0j]))[:, 0])
    values = np.zeros(peak.size)
    error_bounds = 100 * np.exp(limits.log_negligible) * (1 + peak * (1 + t_max))
    for t in split_points_into_chunks(
        _select_quadrature_nodes(tilted, term_count, step, t_max, limits), term_count
    ):
        log_characteristic, rounding_error = tilted.compute_log_characteristic_function(t)
        characteristic = np.exp(log_characteristic + 1j * t * mean_evidence)  # B(α + it) / B(α)
        # Nodes with t > 0 count twice, because the values at −t are their complex conjugates.
        weights = evaluate_kernels(alpha + 1j * t) * np.where(t > 0, 2, 1) * step / (2 * np.pi)
        values += (weights * characteristic).real.sum(axis=1)
        amplification = rounding_error + 4 + t * abs(mean_evidence)
        error_bounds += 4 * EPSILON * np.abs(weights * characteristic) @ amplification
    # For α outside [0, 1], the rounding error of B(α) itself grows with the distance.
    error_bounds += arm.rounding_error * max(0.0, abs(alpha - 0.5) - 0.5) * np.abs(values)
    return Integrals(values, error_bounds)


def _choose_quadrature_step(arm: Arm, alpha: float, log_negligible: float) -> float:
    """Return a step h at which the relative aliasing error is below exp(`log_negligible`).

    The trapezoid rule adds aliases of the result, with the evidence shifted by multiples of 2π/h.
    By Chernoff's bound, the first alias is below B(α ± δ) exp(−2πδ/h) for any δ that is smaller
    than the distance from α to the nearest pole.
    """
    deltas = 0.9 * min(abs(alpha), abs(1 - alpha)) * 2.0 ** -np.arange(40)
    shifted = alpha + np.stack([deltas, -deltas])
    growth = arm.compute_log_chernoff_bound(shifted) - arm.compute_log_chernoff_bound(alpha)
    period = ((np.maximum(growth, 0) - log_negligible) / deltas).min(axis=1).max()
    if not period < np.inf:
        raise BudgetExceededError
    return float(2 * np.pi / period)


def _select_quadrature_nodes(
    tilted: TiltedDistribution,
    term_count: int,
    step: float,
    t_max: float,
    limits: IntegrationLimits,
) -> np.ndarray:
    """Return the quadrature nodes t at which the characteristic function Φ(t) must be evaluated.

    The nodes are the multiples of `step` up to about `t_max`, excluding the intervals on which |Φ|
    is provably negligible. For many neurons, only narrow peaks remain: one at zero, and others if
    the log-likelihood ratios are close to a lattice. Bisection finds every peak, because it drops
    an interval only if a bound holds on the entire interval.
    """
    split_count = max(0, np.ceil(np.log2(t_max / step / LEAF_SIZE / INITIAL_INTERVAL_COUNT)))
    width = LEAF_SIZE * 2.0**split_count
    starts, decay_cutoff = np.arange(0, t_max / step, width), np.sqrt(-2 * limits.log_negligible)
    while width > LEAF_SIZE:
        width /= 2
        starts = np.add.outer(starts, [0, width]).ravel()
        starts = starts[starts * step <= t_max]
        # Bisection evaluates one point per half interval, and the integral all points of a leaf.
        point_count = starts.size * (2 if width > LEAF_SIZE else LEAF_SIZE)
        if point_count * max(term_count, 8) > limits.max_evaluations:
            raise BudgetExceededError
        radius = step * width / 2
        if tilted.max_decay - tilted.std * radius > decay_cutoff:
            compute_min_decay = partial(tilted.compute_min_decay, radius=radius)
            min_decays = apply_function_in_chunks(
                compute_min_decay, starts * step + radius, term_count
            )
            starts = starts[min_decays <= decay_cutoff]
    return np.add.outer(starts, np.arange(LEAF_SIZE)).ravel() * step
