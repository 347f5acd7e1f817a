"""Bounds on the error under shared noise, for populations with too many outcomes to enumerate.

Each mixture component, a value of the latent grey level, has joint probabilities a and b with H0
and H1. Its *excess* is |a − b|. An arm that observed the component would still have the error
Σ min(a, b), the error floor. A component's excess is added to the error of the actual arm whenever
that arm decides for the hypothesis that is less probable given the component.

- An arm that thresholds a weighted sum of its sensors gives an upper bound.
- A genie-aided arm gives a lower bound. It is given a pair of components, one that favours each
  hypothesis, that includes the true one.

Both are problems with independent sensors, which the contour integral bounds. The bounds hold for
any weights and any pairing. They are tight because both are fitted at the most probable outcome on
the decision boundary.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from stereodev.detection.limits import MAX_RELATIVE_ERROR, BudgetExceededError, UnprovenError
from stereodev.detection.logspace import EPSILON, bound_relative_error, compute_log, compute_log_sum
from stereodev.detection.populations.base import apply_function_in_chunks
from stereodev.detection.populations.discrete import DiscretePopulation
from stereodev.detection.populations.groups import SensorGroup
from stereodev.detection.populations.shared_noise import QUADRATURE_ERROR, SharedNoisePopulation
from stereodev.detection.solvers.arm import Arm, ErrorRates
from stereodev.detection.solvers.bracket import SMOOTHING_WIDTHS, Bracket, compute_bracket
from stereodev.detection.solvers.contour import IntegrationLimits, choose_contour
from stereodev.detection.solvers.solver import ErrorProbability

LOG_SMALL_FRACTION = np.log(1e-8)  # A loose bound suffices for a term below this fraction of Pe.
CONTOUR_MARGIN = 30.0
INTEGRATION_LIMITS = IntegrationLimits(max_evaluations=800_000)  # For each of about 50 integrals.
CHERNOFF_TILTS = 2.0 ** np.arange(-10, 10, 0.5)
BOUNDARY_ITERATIONS, BISECTION_STEPS = 6, 50


class Components(NamedTuple):
    """The mixture components that favour one hypothesis, sorted by ascending absolute evidence."""

    log_excess: np.ndarray  # (components,)
    log_pmfs: np.ndarray  # (components, levels)

    def compute_log_joint_probabilities(self, counts: np.ndarray) -> np.ndarray:
        """Return ln(excess × likelihood) for each component.

        The likelihood is the probability of one message sequence with the level counts `counts`.
        """
        return self.log_excess + self.log_pmfs @ counts


def compute_bracketed_error(population: SharedNoisePopulation, prior1: float) -> ErrorProbability:
    """Return the midpoint of a lower and an upper bound on the error probability of `population`.

    Raise `UnprovenError` if the relative error of the midpoint can exceed `MAX_RELATIVE_ERROR`.
    """
    n, (log_weights, log_pmfs) = population.n, population.build_mixture(prior1)
    log_priors = np.array([np.log1p(-prior1), np.log(prior1)])
    log_a, log_b = log_weights + log_priors[:, None]
    log_excess = np.maximum(log_a, log_b) + compute_log(-np.expm1(-np.abs(log_a - log_b)))
    # Drop the levels that have probability zero in every component.
    log_pmfs = log_pmfs[:, log_pmfs.max(axis=0) > -1e100]
    order = np.argsort(np.abs(log_a - log_b))
    h0, h1 = (
        Components(log_excess[rows], log_pmfs[rows])
        for rows in (order[(log_a > log_b)[order]], order[(log_a < log_b)[order]])
    )
    log_terms = np.array(
        [compute_log_sum(log_a[log_a <= log_b]), compute_log_sum(log_b[log_a > log_b])]
    )
    log_lower = compute_log_sum(log_terms)
    if h0.log_excess.size and h1.log_excess.size:
        counts, weights = _find_boundary_point(h0, h1, n)
        log_lower = _compute_log_genie_bound(h0, h1, counts, n, log_lower)
        log_losses = [
            _bound_log_excess_loss(h0, weights, n, log_lower),
            _bound_log_excess_loss(h1, -weights, n, log_lower),
        ]
        log_terms = np.logaddexp(log_terms, log_losses)

    log_upper = min(compute_log_sum(log_terms), log_priors.min())
    lower = np.exp(min(log_lower - log_upper, 0.0))  # In units of the upper bound.
    rel_error = bound_relative_error(np.log(1 + lower), float(compute_log(1 - lower)))
    if rel_error > MAX_RELATIVE_ERROR:
        raise UnprovenError(
            f"no method can prove the error probability of n = {n:,} sensors with shared noise: "
            f"the relative error bound is {rel_error:.2g}, above {MAX_RELATIVE_ERROR}"
        )
    log_error = float(log_upper + np.log((1 + lower) / 2))
    log_rates = log_terms - compute_log_sum(log_terms) + log_error - log_priors
    rates = ErrorRates(*np.minimum(log_rates, 0).tolist())
    rel_error += QUADRATURE_ERROR + 16 * EPSILON * (n - log_error)
    return ErrorProbability(log_error, *rates[:2], "bracket", rel_error, 1 + rel_error)


def _find_boundary_point(h0: Components, h1: Components, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable level counts on the decision boundary, and one weight per level.

    The evidence is zero at these counts, and is approximately `counts @ weights` near them.
    """

    def compute_evidence(counts: np.ndarray) -> float:
        log_b = compute_log_sum(h1.compute_log_joint_probabilities(counts))
        return log_b - compute_log_sum(h0.compute_log_joint_probabilities(counts))

    log_p0, log_p1 = (side.log_pmfs[side.log_excess.argmax()] for side in (h0, h1))
    for _ in range(BOUNDARY_ITERATIONS):
        low, high = -1e3, 1e3
        for _ in range(BISECTION_STEPS):
            s = (low + high) / 2
            counts = n * softmax(log_p0 + s * (log_p1 - log_p0))
            low, high = (s, high) if compute_evidence(counts) < 0 else (low, s)
        log_p0, log_p1 = (
            softmax(side.compute_log_joint_probabilities(counts)) @ side.log_pmfs
            for side in (h0, h1)
        )
    weights = log_p1 - log_p0
    return counts, weights + (compute_evidence(counts) - counts @ weights) / n


def _compute_log_genie_bound(
    h0: Components, h1: Components, counts: np.ndarray, n: int, log_floor: float
) -> float:
    """Return the genie-aided lower bound on the log error probability.

    The components of `h0` and `h1` are paired so that each pair has zero evidence at `counts`.
    """
    posteriors = [softmax(side.compute_log_joint_probabilities(counts)) for side in (h0, h1)]
    breakpoints = np.unique(np.concatenate([[0], *(pmf.cumsum() for pmf in posteriors)]))
    log_total = log_floor
    for start, end in pairwise(breakpoints):
        if end - start < np.exp(LOG_SMALL_FRACTION):
            continue
        pair = []
        for side, pmf in zip((h0, h1), posteriors, strict=True):
            row = np.searchsorted(pmf.cumsum(), (start + end) / 2)
            pair += [side.log_excess[row] + np.log((end - start) / pmf[row]), side.log_pmfs[row]]
        log_a, log_p0, log_b, log_p1 = pair
        # Fold the prior into the ratios, where it can't round to 0 or 1.
        arm = _build_equal_prior_arm(log_p0, log_p1 + (log_b - log_a) / n, n)
        try:
            log_lower = _compute_arm_bracket(arm).log_lower
        except BudgetExceededError:
            continue
        log_total = np.logaddexp(log_total, log_a + np.log(2) + log_lower - arm.rounding_error)
    return float(log_total)


def _bound_log_excess_loss(
    components: Components, weights: np.ndarray, n: int, log_error: float
) -> float:
    """Return the log of an upper bound on the error that `components` add to the error floor.

    That error is Σ excess × P(S > 0), where S is the sum of the `weights` of the `n` received
    levels plus Gaussian jitter. Terms that are negligible relative to exp(`log_error`) use only
    Chernoff's bound.
    """

    def compute_log_chernoff_bounds(log_pmfs: np.ndarray) -> np.ndarray:
        log_z = logsumexp(log_pmfs[:, None] + np.outer(CHERNOFF_TILTS, weights), axis=2)
        log_bounds = n * log_z + (SMOOTHING_WIDTHS[0] * CHERNOFF_TILTS) ** 2 / 2
        return np.minimum(log_bounds, 0).min(axis=1)

    log_excess, log_pmfs = components
    term_count = CHERNOFF_TILTS.size * weights.size
    log_rates = apply_function_in_chunks(compute_log_chernoff_bounds, log_pmfs, term_count)
    for row in np.flatnonzero(log_excess + log_rates > log_error + LOG_SMALL_FRACTION):
        arm = _build_equal_prior_arm(log_pmfs[row], log_pmfs[row] + weights, n)
        try:
            log_upper = _compute_arm_bracket(arm).log_upper_terms[0]
        except BudgetExceededError:
            continue
        log_rates[row] = min(log_rates[row], log_upper + np.log(2) + arm.rounding_error)
    return compute_log_sum(log_excess + log_rates)


def _compute_arm_bracket(arm: Arm) -> Bracket:
    alpha = choose_contour(arm, CONTOUR_MARGIN)
    return compute_bracket(arm, alpha, SMOOTHING_WIDTHS[0], INTEGRATION_LIMITS)


def _build_equal_prior_arm(log_p0: np.ndarray, log_p1: np.ndarray, n: int) -> Arm:
    """Build an arm of `n` identical sensors with `prior1` = 0.5.

    The priors multiply each error term by 0.5, so callers must double the terms.
    """
    return Arm(DiscretePopulation((SensorGroup.from_log_pmfs(log_p0, log_p1, n),)), 0.5)
