"""Linear arms, which threshold a weighted sum of their sensors, and their evaluation.

`train_imax` returns a pair of such arms, and `Score` holds the pair's error rate and mutual
information.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, rel_entr

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.logspace import (
    LOG_HALF,
    compute_log,
    compute_log_complement,
    compute_log_sum,
)
from stereodev.detection.sensors import LOG_TINY, Sensor
from stereodev.detection.simulation.monte_carlo import MAX_TRIALS, Seed, iterate_batches
from stereodev.errors import InputError

GRID_STEPS = 2**15  # The number of grid steps across the output range of a quantised arm.


@dataclass(frozen=True)
class LinearArm:
    """An arm that classifies a spot as filled if a weighted sum exceeds a threshold.

    Attributes
    ----------
    weights : ndarray of shape (n,) or (n, levels)
        One weight per unquantised sensor, or one per quantised sensor and received level.
    threshold : float
        The output above which the decision is "filled".
    """

    weights: np.ndarray
    threshold: float

    def compute_output(self, received: np.ndarray) -> np.ndarray:
        """Compute the weighted sum for each spot.

        Parameters
        ----------
        received : ndarray of shape (spots, n)
            Grey levels from unquantised sensors, or integer levels from quantised sensors.

        Returns
        -------
        ndarray of shape (spots,)
            The outputs, in the unit of `threshold`.

        Examples
        --------
        >>> import numpy as np
        >>> from stereodev.detection import LinearArm
        >>> LinearArm(np.array([1.0, 2.0]), 0.0).compute_output(np.array([[1.0, 3.0]]))
        array([7.])
        """
        if self.weights.ndim == 1:
            return received @ self.weights
        return self.weights[np.arange(len(self.weights)), received].sum(axis=1)


@dataclass(frozen=True)
class Score:
    """The error rate and the mutual information of a pair of arms.

    Attributes
    ----------
    log_error : float
        The natural logarithm of the two arms' mean error rate.
    information : float
        The mutual information between their decisions, in nats.
    """

    log_error: float
    information: float


def bayes_arm(sensor: Sensor, n: int, prior1: float = 0.5) -> LinearArm:
    """Build the Bayes-optimal arm for unquantised sensors, which weights them equally.

    Parameters
    ----------
    sensor : Sensor
        The sensor model. Only its `means` and `sigma` are used.
    n : int
        The number of sensors, at least 1.
    prior1 : float, default 0.5
        The prior probability of a filled spot, above 0 and below 1.

    Returns
    -------
    LinearArm
        An arm with weights of shape (n,). Its threshold is infinite if the means are equal.

    Raises
    ------
    ValueError
        If `n` or `prior1` is out of range.

    Examples
    --------
    >>> from stereodev.detection import Sensor, bayes_arm
    >>> arm = bayes_arm(Sensor(), n=3)
    >>> print(arm.weights, arm.threshold)
    [1. 1. 1.] 1.5
    """
    n, prior1 = check_count("n", n), check_number("prior1", prior1, 0, 1, inclusive=False)
    (mean0, mean1), log_odds = sensor.means, np.log1p(-prior1) - np.log(prior1)
    if mean0 == mean1:
        return LinearArm(np.ones(n), np.copysign(np.inf, log_odds))
    weights = np.full(n, np.sign(mean1 - mean0))
    midpoint = weights.sum() * (mean0 + mean1) / 2
    return LinearArm(weights, midpoint + log_odds * sensor.sigma**2 / abs(mean1 - mean0))


def simulate_score(
    arms: tuple[LinearArm, LinearArm],
    sensor: Sensor,
    prior1: float = 0.5,
    spots: int = 20_000,
    seed: Seed = None,
) -> Score:
    """Estimate the error rate and mutual information of two arms by simulating random spots.

    Parameters
    ----------
    arms : tuple of two LinearArm
        Arms whose weights both have shape (n,), or (n, levels) for a quantised `sensor`.
    sensor : Sensor
        The sensor model.
    prior1 : float, default 0.5
        The prior probability of a filled spot, from 0 to 1.
    spots : int, default 20000
        The number of simulated spots, at least 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    Score
        The logarithm of the mean error rate, and the information between the decisions.

    Raises
    ------
    ValueError
        If the weights don't match `sensor`, or `prior1` or `spots` is out of range.

    Examples
    --------
    >>> from stereodev.detection import Sensor, bayes_arm, simulate_score
    >>> arm = bayes_arm(Sensor(), n=8)
    >>> round(simulate_score((arm, arm), Sensor(), seed=0).log_error, 1)
    -2.5
    """
    _validate_arms(arms, sensor)
    spots, prior1 = check_count("spots", spots, 1, MAX_TRIALS), check_number("prior1", prior1, 0, 1)
    n, rng = len(arms[0].weights), np.random.default_rng(seed)
    error_count, joint_counts = 0, np.zeros(4)
    for batch in iterate_batches(spots, n):
        filled = rng.random(batch.stop - batch.start) < prior1
        decisions_a, decisions_b = (
            arm.compute_output(sensor.sample_messages(filled, n, rng)) > arm.threshold
            for arm in arms
        )
        error_count += (decisions_a != filled).sum() + (decisions_b != filled).sum()
        joint_counts += np.bincount(2 * decisions_a + decisions_b, minlength=4)
    return Score(
        float(compute_log(error_count / (2 * spots))),
        _compute_mutual_information(joint_counts.reshape(2, 2) / spots),
    )


def analytic_score(arms: tuple[LinearArm, LinearArm], sensor: Sensor, prior1: float = 0.5) -> Score:
    """Compute the error rate and mutual information of two arms from their output distributions.

    This is the limit of `simulate_score` for infinitely many spots. For quantised sensors, the
    weights are rounded to 1/32,768 of the output's range.

    Parameters
    ----------
    arms : tuple of two LinearArm
        Arms whose weights both have shape (n,), or (n, levels) for a quantised `sensor`.
    sensor : Sensor
        The sensor model.
    prior1 : float, default 0.5
        The prior probability of a filled spot, from 0 to 1.

    Returns
    -------
    Score
        The logarithm of the mean error rate, and the information between the decisions.

    Raises
    ------
    ValueError
        If the weights don't match `sensor`, or `prior1` is out of range.

    Examples
    --------
    >>> from stereodev.detection import Sensor, analytic_score, bayes_arm
    >>> arm = bayes_arm(Sensor(), n=8)
    >>> score = analytic_score((arm, arm), Sensor())
    >>> print(f"{score.log_error:.3f} {score.information:.3f}")
    -2.543 0.279
    """
    _validate_arms(arms, sensor)
    prior1 = check_number("prior1", prior1, 0, 1)
    priors = np.array([1 - prior1, prior1])
    compute_log_rates = (
        _compute_gaussian_log_rates if sensor.thresholds is None else _compute_quantised_log_rates
    )
    log_rates = np.array([compute_log_rates(arm, sensor) for arm in arms])
    # Each matrix is P(decision | hypothesis), with one row per hypothesis.
    confusion_a, confusion_b = (
        np.exp(
            [
                [compute_log_complement(log_false_alarm), log_false_alarm],
                [log_miss, compute_log_complement(log_miss)],
            ]
        )
        for log_false_alarm, log_miss in log_rates
    )
    return Score(
        LOG_HALF + compute_log_sum(log_rates + compute_log(priors)),
        _compute_mutual_information(confusion_a.T * priors @ confusion_b),
    )


def _compute_gaussian_log_rates(arm: LinearArm, sensor: Sensor) -> np.ndarray:
    """Return ln P(false alarm) and ln P(miss) for unquantised sensors, whose sum is Gaussian."""
    deviation = sensor.sigma * np.linalg.norm(arm.weights)
    z_score0, z_score1 = (np.array(sensor.means) * arm.weights.sum() - arm.threshold) / deviation
    return log_ndtr([z_score0, -z_score1])


def _compute_quantised_log_rates(arm: LinearArm, sensor: Sensor) -> np.ndarray:
    """Return ln P(false alarm) and ln P(miss) for an arm with quantised sensors.

    The weights are rounded to a grid, and the output distribution is computed by convolution. Only
    positive terms are added, so small rates keep their relative precision.
    """
    min_weights = arm.weights.min(axis=1, keepdims=True)
    step = np.ptp(arm.weights, axis=1).sum() / GRID_STEPS or 1.0
    shifts = np.rint((arm.weights - min_weights) / step).astype(int)
    decisions = min_weights.sum() + step * np.arange(shifts.max(axis=1).sum() + 1) > arm.threshold

    def compute_error_rates(pmfs: np.ndarray, add: np.ufunc, multiply: np.ufunc) -> np.ndarray:
        mass = np.full((2, 1), float(multiply.identity))
        for sensor_shifts in shifts:
            previous_mass = mass
            mass = np.full((2, mass.shape[1] + sensor_shifts.max()), float(add.identity))
            for level, shift in enumerate(sensor_shifts):
                window = mass[:, shift : shift + previous_mass.shape[1]]
                add(window, multiply(pmfs[:, level, None], previous_mass), out=window)
        return np.array([add.reduce(mass[0, decisions]), add.reduce(mass[1, ~decisions])])

    log_pmfs = sensor.log_pmfs()
    log_rates = compute_log(compute_error_rates(np.exp(log_pmfs), np.add, np.multiply))
    # Log space is much slower, so it is used only if terms may have underflowed.
    if log_rates.min() < LOG_TINY / 2:
        log_rates = compute_error_rates(log_pmfs, np.logaddexp, np.add)
    return np.minimum(log_rates, 0.0)


def _compute_mutual_information(joint_pmf: np.ndarray) -> float:
    marginal_product = np.outer(joint_pmf.sum(axis=1), joint_pmf.sum(axis=0))
    # The product of two small marginals can underflow where the joint probability does not.
    return max(0.0, float(rel_entr(joint_pmf, marginal_product)[marginal_product > 0].sum()))


def _validate_arms(arms: tuple[LinearArm, LinearArm], sensor: Sensor) -> None:
    level_shape = () if sensor.thresholds is None else (sensor.levels,)
    shapes = [arm.weights.shape for arm in arms]
    if len(shapes) != 2 or shapes[0] != shapes[1] or shapes[0][1:] != level_shape:
        raise InputError(
            f"arms must be two arms with one weight per sensor and level, got shapes {shapes}"
        )
