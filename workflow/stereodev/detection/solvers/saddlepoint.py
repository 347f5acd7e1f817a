"""The Lugannani–Rice saddlepoint approximation of both error rates."""

import numpy as np
from scipy.special import erfcx, exprel

from stereodev.detection.logspace import (
    LOG_HALF,
    compute_log,
    compute_log_complement,
    compute_log_sum,
)
from stereodev.detection.populations.discrete import DiscretePopulation
from stereodev.detection.populations.groups import SensorGroup
from stereodev.detection.solvers.arm import Arm, ErrorRates
from stereodev.detection.solvers.lattice import find_lattice

MAX_TILT = 1e12
# Within this many standard deviations of the mean, rounding error dominates 1/u − 1/w.
NEAR_MEAN_DISTANCE = 1e-3


def compute_saddlepoint_errors(arm: Arm) -> ErrorRates:
    """Approximate the error rates of `arm` with the Lugannani–Rice formula.

    The formula has no error bound, so `rel_error` and `split_error` are infinite.
    """
    # A miss is a false alarm with the hypotheses swapped.
    group = arm.sensors
    swapped_group = SensorGroup(group.log_p1[::-1], group.log_p0[::-1], group.n)
    swapped_arm = Arm(DiscretePopulation((swapped_group,)), arm.prior1)
    log_false_alarm = _compute_log_false_alarm_rate(arm, arm.threshold)
    log_miss = _compute_log_false_alarm_rate(swapped_arm, -arm.threshold)
    return ErrorRates(log_false_alarm, log_miss, np.inf, np.inf)


def _compute_log_false_alarm_rate(arm: Arm, threshold: float) -> float:
    lattice = find_lattice(arm)
    if lattice is None:
        span, cutoffs = 0.0, threshold + np.array([-1, 1]) * arm.tie_tolerance
    else:
        # The cutoff is midway between two lattice points. At a tie, average over both sides.
        span, min_ratio = lattice.span, arm.sensors.n * arm.sensors.ratios[0]
        position = (threshold + np.array([-1, 1]) * arm.tie_tolerance - min_ratio) / span
        cutoffs = min_ratio + (np.floor(position) + 0.5) * span
    log_tails = [_compute_log_upper_tail(arm, cutoff, span) for cutoff in cutoffs]
    return float(arm.population.compute_log_z(0.0)) + LOG_HALF + compute_log_sum(log_tails)


def _compute_log_upper_tail(arm: Arm, cutoff: float, span: float) -> float:
    """Return the log probability under H0 that the log-likelihood ratio exceeds `cutoff`.

    The probability is conditional on every sensor having a level that is possible under both
    hypotheses. `span` is the lattice spacing of the ratios, or 0 if they are not on a lattice.
    """
    group, population = arm.sensors, arm.population
    if cutoff <= group.n * group.ratios[0]:
        return 0.0
    if cutoff >= group.n * group.ratios[-1]:
        return -np.inf
    s = population.find_saddlepoint(cutoff, -MAX_TILT, MAX_TILT)
    tilted = np.exp(group.compute_log_tilted_pmf(s))
    centred = group.ratios - tilted @ group.ratios
    variance, third_moment = tilted @ centred**2, tilted @ centred**3
    cumulant = population.compute_log_z(s) - population.compute_log_z(0.0)
    exponent = max(float(s * cutoff - cumulant), 0.0)
    sign = 1 if s >= 0 else -1

    std = max(np.sqrt(group.n * variance), 1e-100)
    # u is s × std. On a lattice, s is replaced by 2 sinh(s × span / 2) / span.
    scaled_span = abs(s) * span
    log_u = compute_log(std * abs(s)) + scaled_span / 2 + np.log(exprel(-scaled_span))
    skewness = sign * group.n * third_moment / std**3
    log_tail = _compute_log_scaled_tail(np.sqrt(2 * exponent), log_u, skewness) - exponent

    # For few sensors or skewed ratios the formula can leave the feasible range. The tail includes
    # the most extreme outcome, excludes the opposite one, and satisfies Chernoff's bound.
    log_p = group.compute_log_tilted_pmf(0.0)[::sign]
    log_max_tail = float(compute_log_complement(group.n * log_p[0]))
    if log_p[0] > -1e-8:  # Then 1 − p has lost its precision, so use 1 − p^N ≤ N Σ other levels.
        log_max_tail = np.log(group.n) + compute_log_sum(log_p[1:])
    log_tail = max(min(log_tail, -exponent, log_max_tail), group.n * log_p[-1])
    return float(log_tail if sign > 0 else compute_log_complement(log_tail))


def _compute_log_scaled_tail(w: float, log_u: float, skewness: float) -> float:
    """Return the logarithm of the Lugannani–Rice tail probability, scaled by exp(w²/2).

    The tail probability is Q(w) + φ(w) (1/u − 1/w), where Q and φ are the survival function and the
    density of N(0, 1). It refers to the tail that doesn't contain the mean.
    """
    q, phi = erfcx(w / np.sqrt(2)) / 2, 1 / np.sqrt(2 * np.pi)
    if w <= NEAR_MEAN_DISTANCE or log_u <= np.log(NEAR_MEAN_DISTANCE):
        return float(compute_log(max(q - phi * skewness / 6, 0.0)))
    scaled_tail = q + phi * (np.exp(-log_u) - 1 / w)
    # For low-noise sensors u approaches w³. Then Q(w) − φ(w)/w, which should be negligible, cancels
    # φ(w)/u, and the leading term Q(w) w/u is much more accurate.
    log_leading = np.log(q * w) - log_u
    return float(np.log(scaled_tail) if scaled_tail > 0.8 * np.exp(log_leading) else log_leading)
