"""Quantiser thresholds that maximise the Chernoff distance of the received levels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import ndtri

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.logspace import compute_log_sum
from stereodev.detection.sensors import (
    Sensor,
    compute_log_channel_matrix,
    compute_received_log_pmfs,
)

MAX_BITS = 6
RANDOM_START_COUNT = 12
# The separation of the means is in standard deviations. Below the minimum, the optimal thresholds
# no longer change, and ln Z is too close to zero to be optimised in double precision.
MIN_SEPARATION = 0.01
MAX_SEPARATION = 1e6
MIN_LEVEL_WIDTH = 1e-9  # This represents coinciding thresholds and keeps every logarithm finite.


def optimal_thresholds(
    bits: int, means: ArrayLike = (0, 1), sigma: float = 1.0, flip: float = 0.0
) -> np.ndarray:
    """Find the quantiser thresholds that maximise the Chernoff distance of the received levels.

    The result is the best of several local searches, with no proof of global optimality. On a
    noisy channel thresholds may coincide, because unused levels increase the Hamming distance
    between the codes in use.

    Parameters
    ----------
    bits : int
        The number of bits per sensor, from 1 to 6.
    means : array_like of shape (2,), default (0, 1)
        The grey levels of an empty spot (H0) and a filled spot (H1).
    sigma : float, default 1.0
        The standard deviation of the measurement noise, in grey levels, above 0.
    flip : float, default 0.0
        The probability that the channel flips each bit, from 0 to 1.

    Returns
    -------
    numpy.ndarray of shape (2**bits - 1,)
        The thresholds in non-decreasing order, in grey levels.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.

    See Also
    --------
    best_thresholds : Minimise the error probability for a given number of sensors.

    Examples
    --------
    >>> from stereodev.detection import optimal_thresholds
    >>> optimal_thresholds(bits=2).round(2).tolist()
    [-0.49, 0.5, 1.49]
    """
    level_count = 2 ** check_count("bits", bits, 1, MAX_BITS)
    flip = check_number("flip", flip, 0, 1)
    sensor = Sensor(means, sigma)
    separation = np.clip(np.ptp(sensor.means) / sensor.sigma, MIN_SEPARATION, MAX_SEPARATION)
    optimizer = _ThresholdOptimizer(separation, compute_log_channel_matrix(level_count, flip))

    first_start = np.zeros(1) if level_count == 2 else _compute_normal_quantiles(level_count)
    log_z, best = optimizer.minimize_log_z(first_start)
    for start in _list_restart_points(level_count, is_noisy=0 < flip < 1):
        candidate_log_z, candidate = optimizer.minimize_log_z(start)
        if candidate_log_z < log_z - 1e-9 * abs(log_z) - 1e-15:
            log_z, best = candidate_log_z, candidate

    # Ties require exact symmetry, so restore it if the asymmetry is only numerical error.
    symmetric = (best - best[::-1]) / 2
    symmetric_log_z = optimizer.compute_cost(_encode_parameters(symmetric))[0] * optimizer.scale
    if symmetric_log_z <= log_z + 1e-9 * abs(log_z) + 1e-15:
        best = symmetric
    best = np.round(best, 7)  # This makes coinciding thresholds exactly equal.
    return np.mean(sensor.means) + sensor.sigma * best


class _ThresholdOptimizer:
    """An optimiser that minimises ln Z(s) jointly over the tilt s and the quantiser thresholds.

    The thresholds are measured in standard deviations from the midpoint of the two means. The
    parameter vector holds s, the lowest threshold and the differences between consecutive
    thresholds, so the ordering constraint is a box constraint.
    """

    def __init__(self, separation: float, log_channel: np.ndarray) -> None:
        self.means = np.array([[-separation / 2], [separation / 2]])
        self.log_channel = log_channel
        self.scale = min(1.0, separation**2 / 8)  # This scales the cost to about −1 at low SNR.

    def minimize_log_z(self, thresholds: np.ndarray) -> tuple[float, np.ndarray]:
        """Run a local search from `thresholds`, and return the final ln Z and thresholds."""
        max_threshold = self.means[1, 0] + 8
        bounds = [(0.01, 0.99), (-max_threshold, max_threshold)]
        bounds += [(MIN_LEVEL_WIDTH, 2 * max_threshold)] * (thresholds.size - 1)
        options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 500}
        start = _encode_parameters(thresholds)
        result = minimize(self.compute_cost, start, jac=True, bounds=bounds, options=options)
        return result.fun * self.scale, result.x[1:].cumsum()

    def compute_cost(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Return ln Z and its gradient at `parameters`, both divided by `scale`."""
        exponents = np.array([1 - parameters[0], parameters[0]])
        edges = parameters[1:].cumsum() - self.means
        log_p = compute_received_log_pmfs(edges, parameters[2:], self.log_channel)
        log_z = compute_log_sum(exponents @ log_p)
        log_tilted = exponents @ log_p - log_z

        # Raising a threshold moves mass to the level below it, in proportion to the density there.
        log_sensitivity = np.logaddexp.reduce(
            (log_tilted - log_p)[:, None, :] + self.log_channel, axis=-1
        )
        log_density = -(edges**2) / 2 - np.log(2 * np.pi) / 2
        gain = np.exp(np.minimum(log_density + log_sensitivity[:, :-1], 50))
        loss = np.exp(np.minimum(log_density + log_sensitivity[:, 1:], 50))
        threshold_gradient = exponents @ (gain - loss)
        s_gradient = np.exp(log_tilted) @ (log_p[1] - log_p[0])
        gradient = np.r_[s_gradient, threshold_gradient[::-1].cumsum()[::-1]]
        return log_z / self.scale, gradient / self.scale


def _encode_parameters(thresholds: np.ndarray) -> np.ndarray:
    """Return the optimiser's parameter vector for `thresholds` and s = 0.5."""
    return np.r_[0.5, thresholds[0], np.maximum(np.diff(thresholds), MIN_LEVEL_WIDTH)]


def _compute_normal_quantiles(level_count: int) -> np.ndarray:
    """Return the thresholds that divide N(0, 1) into `level_count` equally probable levels."""
    return ndtri(np.arange(1, level_count) / level_count)


def _list_restart_points(level_count: int, is_noisy: bool) -> list[np.ndarray]:
    quantiles = _compute_normal_quantiles(level_count)
    starts = [0 * quantiles, quantiles / 3, 2 * quantiles, quantiles + 0.5]
    rng = np.random.default_rng(0)
    for _ in range(RANDOM_START_COUNT if is_noisy and level_count > 2 else 0):
        # Sampling with replacement gives each start a different pattern of coinciding thresholds.
        values = rng.normal(scale=0.7, size=rng.integers(2, level_count))
        starts.append(np.sort(rng.choice(values, level_count - 1)))
    return starts
