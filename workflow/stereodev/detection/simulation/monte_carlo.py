"""Monte Carlo estimates of the error probability, with confidence intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.logspace import compute_log, compute_log_sum
from stereodev.detection.sensors import Sensor
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.outcomes import compute_log_error_weight
from stereodev.errors import InputError

MAX_BATCH_ELEMENTS = 1_000_000
MAX_TRIALS = 1_000_000_000
MAX_MEASUREMENTS = 10_000_000_000

Seed = int | np.random.Generator | None


@dataclass(frozen=True)
class Estimate:
    """An estimate of the error probability, with its confidence interval.

    Attributes
    ----------
    log_error : float
        The natural logarithm of the estimate; -inf if the estimate is zero.
    log_low, log_high : float
        The natural logarithms of the lower and upper confidence bounds.
    """

    log_error: float
    log_low: float
    log_high: float


def decide(
    sensor: Sensor, filled: np.ndarray, n: int, prior1: float = 0.5, seed: Seed = None
) -> np.ndarray:
    """Simulate one arm's decisions: measurement, quantisation, channel and likelihood-ratio test.

    Parameters
    ----------
    sensor : Sensor
        A quantised sensor model.
    filled : ndarray of bool, any shape
        True where a spot is filled.
    n : int
        The number of sensors per spot, from 1 to 1,000,000.
    prior1 : float, default 0.5
        The prior probability of a filled spot that the arm assumes, from 0 to 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    ndarray of bool, with the shape of `filled`
        True where the decision is "filled". Ties are broken uniformly at random.

    Raises
    ------
    ValueError
        If `sensor` has no thresholds, or `n` or `prior1` is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import Sensor, decide
    >>> decide(Sensor(thresholds=[0.5]), np.array([False, True]), n=101, seed=0)
    array([False,  True])
    """
    n, rng = check_count("n", n, high=MAX_BATCH_ELEMENTS), np.random.default_rng(seed)
    log_p0, log_p1 = sensor.log_pmfs()
    arm = Arm.from_pmfs(log_p0, log_p1, n, prior1, log=True)
    filled = np.asarray(filled, dtype=bool)
    if arm.prior1 in (0, 1):
        return np.full(filled.shape, bool(arm.prior1))
    with np.errstate(invalid="ignore"):  # An impossible level gets NaN, but is never received.
        log_ratios = log_p1 - log_p0

    spots, decisions = filled.ravel(), np.empty(filled.size, dtype=bool)
    for batch in iterate_batches(spots.size, n):
        log_odds = (
            log_ratios[sensor.sample_messages(spots[batch], n, rng)].sum(axis=1) - arm.threshold
        )
        tie_breaks = rng.random(log_odds.size) < 0.5
        decisions[batch] = np.where(np.abs(log_odds) <= arm.tie_tolerance, tie_breaks, log_odds > 0)
    return decisions.reshape(filled.shape)


def simulate_error(
    sensor: Sensor,
    n: int,
    prior1: float = 0.5,
    trials: int = 20_000,
    confidence: float = 0.95,
    seed: Seed = None,
) -> Estimate:
    """Estimate one arm's error probability by counting its errors on random spots.

    Parameters
    ----------
    sensor : Sensor
        A quantised sensor model.
    n : int
        The number of sensors, from 1 to 1,000,000.
    prior1 : float, default 0.5
        The prior probability of a filled spot, from 0 to 1.
    trials : int, default 20000
        The number of spots, from 2 to 1e9, with ``trials * n`` at most 1e10.
    confidence : float, default 0.95
        The confidence level of the interval, above 0 and below 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    Estimate
        The natural logarithms of the error rate and of its Clopper-Pearson bounds.

    Raises
    ------
    ValueError
        If `sensor` has no thresholds, or an argument is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import Sensor, simulate_error
    >>> estimate = simulate_error(Sensor(thresholds=[0.5]), n=5, seed=0)
    >>> print(f"{np.exp(estimate.log_error):.2f}")
    0.18
    """
    trial_count, tail_probability = validate_sampling_arguments(
        trials, check_count("n", n, high=MAX_BATCH_ELEMENTS), confidence
    )
    prior1, rng = check_number("prior1", prior1, 0, 1), np.random.default_rng(seed)
    error_count = 0
    for batch in iterate_batches(trial_count, 1):
        filled = rng.random(batch.stop - batch.start) < prior1
        error_count += int((decide(sensor, filled, n, prior1, rng) != filled).sum())
    return estimate_binomial_error(error_count, trial_count, tail_probability)


def estimate_binomial_error(
    error_count: float, trial_count: float, tail_probability: float
) -> Estimate:
    """Return `error_count / trial_count` with its Clopper-Pearson interval."""
    correct_count = trial_count - error_count
    low = betaincinv(error_count, correct_count + 1, tail_probability) if error_count else 0.0
    high = 1.0
    if error_count < trial_count:
        high = betaincinv(error_count + 1, correct_count, 1 - tail_probability)
    return Estimate(*compute_log([error_count / trial_count, low, high]).tolist())


def importance_sample(
    p0: ArrayLike,
    p1: ArrayLike,
    n: int,
    prior1: float = 0.5,
    trials: int = 20_000,
    confidence: float = 0.95,
    seed: Seed = None,
    *,
    log: bool = False,
) -> Estimate:
    """Estimate one arm's error probability by importance sampling.

    The received levels are drawn from the exponentially tilted distribution, under which errors
    are frequent. Each trial's weight is between 0 and the Chernoff bound, however small that is.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The probabilities of each received level for an empty and for a filled spot.
    n : int
        The number of sensors, at least 1.
    prior1 : float, default 0.5
        The prior probability of a filled spot, from 0 to 1.
    trials : int, default 20000
        The number of samples, from 2 to 1e9.
    confidence : float, default 0.95
        The confidence level of the interval, above 0 and below 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.
    log : bool, default False
        Whether `p0` and `p1` are natural logarithms of probabilities.

    Returns
    -------
    Estimate
        The natural logarithms of the estimate and of its confidence bounds. The interval is a
        normal approximation, widened for outcomes that were not sampled.

    Raises
    ------
    ValueError
        If `p0` and `p1` are not distributions of equal length, or an argument is out of range.

    Examples
    --------
    >>> from stereodev.detection import importance_sample
    >>> round(importance_sample([0.7, 0.3], [0.3, 0.7], n=1001, seed=0).log_error)
    -91
    """
    return estimate_tilted_error(Arm.from_pmfs(p0, p1, n, prior1, log), trials, confidence, seed)


def estimate_tilted_error(arm: Arm, trials: int, confidence: float, seed: Seed) -> Estimate:
    """Estimate the error probability of `arm` by importance sampling at its optimal tilt."""
    term_count, rng = max(arm.population.term_count, 1), np.random.default_rng(seed)
    trial_count, tail_probability = validate_sampling_arguments(trials, term_count, confidence)
    if arm.has_zero_error:
        return Estimate(-np.inf, -np.inf, -np.inf)
    tilt = arm.optimal_tilt
    distribution, log_moments = arm.population.build_tilted_distribution(tilt), np.full(2, -np.inf)
    for batch in iterate_batches(trial_count, distribution.values_per_trial):
        log_odds = distribution.sample_ratios(batch.stop - batch.start, rng) - arm.threshold
        log_weights = compute_log_error_weight(log_odds, tilt)
        log_sums = np.array([compute_log_sum(log_weights), compute_log_sum(2 * log_weights)])
        log_moments = np.logaddexp(log_moments, log_sums - np.log(trial_count))

    log_mean, log_mean_square = log_moments
    relative_variance = max(np.expm1(log_mean_square - 2 * log_mean), 0.0) / (trial_count - 1)
    # The normal interval ignores outcomes that were not sampled. They can have a probability up to
    # `unsampled_mass` and any weight from 0 to 1, so the interval is widened to include them.
    unsampled_mass = 1 - tail_probability ** (1 / trial_count)
    margin = max(-ndtri(tail_probability) * np.sqrt(relative_variance), unsampled_mass)
    log_low = log_mean + compute_log(max(1 - margin, 0.0))
    log_high = max(log_mean + np.log1p(margin), np.logaddexp(log_mean, np.log(unsampled_mass)))
    log_estimates = arm.compute_log_chernoff_bound(tilt) + np.array(
        [log_mean, log_low, min(log_high, 0)]
    )
    return Estimate(*log_estimates.tolist())


def iterate_batches(item_count: int, elements_per_item: int) -> Iterator[slice]:
    """Yield consecutive slices that split `item_count` items into batches.

    The batch size times `elements_per_item` is about `MAX_BATCH_ELEMENTS`.
    """
    batch_size = max(1, MAX_BATCH_ELEMENTS // elements_per_item)
    for start in range(0, item_count, batch_size):
        yield slice(start, min(start + batch_size, item_count))


def validate_sampling_arguments(
    trials: int, draws_per_trial: int, confidence: float
) -> tuple[int, float]:
    """Validate `trials` and `confidence`, and return the trial count and the tail probability.

    The tail probability is (1 − `confidence`) / 2.
    """
    trial_count = check_count("trials", trials, 2, MAX_TRIALS)
    if trial_count * draws_per_trial > MAX_MEASUREMENTS:
        raise InputError(
            f"trials must be at most {MAX_MEASUREMENTS // draws_per_trial:,} with "
            f"{draws_per_trial:,} draws per trial, got {trial_count:,}"
        )
    return trial_count, (1 - check_number("confidence", confidence, 0, 1, inclusive=False)) / 2
