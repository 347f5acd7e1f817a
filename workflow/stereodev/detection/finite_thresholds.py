"""Quantiser thresholds that minimise the error probability for a given number of sensors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.limits import UnprovenError
from stereodev.detection.sensors import Sensor
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.solver import compute_error_probability
from stereodev.detection.thresholds import optimal_thresholds

SEARCH_EXACT_COST = 30_000  # Above this cost, the contour integral is faster than the exact sum.
LOCAL_SEARCH_COUNT = 3


@dataclass(frozen=True)
class BestThresholds:
    """The best thresholds found for N sensors, compared with the asymptotically optimal ones.

    Attributes
    ----------
    thresholds : numpy.ndarray of shape (2**bits - 1,)
        The best thresholds found for N sensors, in grey levels.
    log_error : float
        The natural logarithm of the error probability with `thresholds`.
    limit_thresholds : numpy.ndarray of shape (2**bits - 1,)
        The thresholds that maximise the Chernoff distance, in grey levels.
    limit_log_error : float
        The natural logarithm of the error probability with `limit_thresholds`.
    gain : float
        The relative reduction of the error probability, from 0 to 1.
    """

    thresholds: np.ndarray
    log_error: float
    limit_thresholds: np.ndarray
    limit_log_error: float

    @property
    def gain(self) -> float:
        """The relative reduction of the error probability, from 0 to 1."""
        return float(-np.expm1(self.log_error - self.limit_log_error)) + 0.0


def best_thresholds(
    bits: int,
    n: int,
    means: ArrayLike = (0, 1),
    sigma: float = 1.0,
    flip: float = 0.0,
    prior1: float = 0.5,
) -> BestThresholds:
    """Find the quantiser thresholds that minimise the error probability of `n` sensors.

    The error probability has a local minimum for each fusion rule, so the result is the best of
    several local searches, with no proof of global optimality.

    Parameters
    ----------
    bits : int
        The number of bits per sensor, from 1 to 6.
    n : int
        The number of independent sensors per arm, from 1 to 100,000,000.
    means : array_like of shape (2,), default (0, 1)
        The grey levels of an empty spot (H0) and a filled spot (H1).
    sigma : float, default 1.0
        The standard deviation of the measurement noise, in grey levels, above 0.
    flip : float, default 0.0
        The probability that the channel flips each bit, from 0 to 1.
    prior1 : float, default 0.5
        The prior probability of H1, above 0 and below 1.

    Returns
    -------
    BestThresholds
        The thresholds and their error. They equal the result of `optimal_thresholds` unless the
        improvement exceeds the error bounds.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.
    UnprovenError
        If the error probability can't be proven at the initial or the final thresholds.

    Examples
    --------
    >>> from stereodev.detection import best_thresholds
    >>> best = best_thresholds(bits=1, n=10)
    >>> best.thresholds.round(2).tolist(), round(best.gain, 3)
    ([0.62], 0.098)
    """
    n, prior1 = check_count("n", n), check_number("prior1", prior1, 0, 1, inclusive=False)
    asymptotic_thresholds = optimal_thresholds(bits, means, sigma, flip)

    def build_arm(offsets: np.ndarray) -> Arm:
        """Build an arm whose thresholds are `asymptotic_thresholds + sigma * offsets`."""
        thresholds = np.sort(asymptotic_thresholds + sigma * offsets)
        log_p0, log_p1 = Sensor(means, sigma, thresholds, flip).log_pmfs()
        return Arm.from_pmfs(log_p0, log_p1, n, prior1, log=True)

    baseline = compute_error_probability(build_arm(np.zeros(asymptotic_thresholds.size)))

    def compute_cost(offsets: np.ndarray) -> float:
        try:
            errors = compute_error_probability(build_arm(offsets), fast_cost=SEARCH_EXACT_COST)
        except UnprovenError:
            return 1.0
        return errors.log_error - baseline.log_error

    # With one bit, the local minima are about 2.5 / n standard deviations apart.
    max_shift = 1.5 + abs(np.log(prior1) - np.log1p(-prior1)) / 2
    shifts = np.union1d(np.linspace(-max_shift, max_shift, 31), np.linspace(-4, 4, 32) / max(n, 3))
    starts = [np.full(asymptotic_thresholds.size, shift) for shift in shifts]
    if bits > 1:
        centred = (asymptotic_thresholds - asymptotic_thresholds.mean()) / sigma
        starts += [
            shift / n + centred * factor for shift in (-1, 0, 1) for factor in (-0.5, -0.25, 0.25)
        ]
    costs = np.array([compute_cost(offsets) for offsets in starts])
    is_minimum = (costs <= np.append(costs[1:], np.inf)) & (costs <= np.append(np.inf, costs[:-1]))
    options = {"eps": 1e-7, "ftol": 1e-9, "maxiter": 60}
    minima = [
        minimize(compute_cost, starts[index], method="L-BFGS-B", options=options)
        for index in np.lexsort((costs, ~is_minimum))[:LOCAL_SEARCH_COUNT]
    ]
    # A symmetric problem has mirrored pairs of minima. Choose the one with the higher thresholds.
    min_cost = min(minimum.fun for minimum in minima)
    offsets = max((minimum.x for minimum in minima if minimum.fun < min_cost + 1e-7), key=np.sum)
    best = compute_error_probability(build_arm(offsets))
    if best.log_error + best.rel_error + baseline.rel_error >= baseline.log_error:
        # The improvement is within the error bounds, so it is not proven.
        return BestThresholds(
            asymptotic_thresholds, baseline.log_error, asymptotic_thresholds, baseline.log_error
        )
    thresholds = np.sort(asymptotic_thresholds + sigma * offsets)
    return BestThresholds(thresholds, best.log_error, asymptotic_thresholds, baseline.log_error)
