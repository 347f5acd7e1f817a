"""Equivocation, the mutual information between the two arms, and their decay rates.

The arms are independent given the hypothesis H, so any outputs X and Y of the two arms satisfy
I(X; Y) = H(H) − 2 H(H|X) + H(H|X, Y). The *deficit* H(H) − I is therefore 2 H(H|X) − H(H|X, Y).
The second term is at most half of the first, so there is no catastrophic cancellation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from stereodev.detection.checks import check_count
from stereodev.detection.limits import UnprovenError
from stereodev.detection.logspace import compute_log, compute_log_complement
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.equivocation import compute_log_equivocation, compute_prior_entropy
from stereodev.detection.solvers.outcomes import Outcomes
from stereodev.detection.solvers.solver import ErrorProbability, compute_error_probability

# The maximum relative error of the deficit of the information between decisions. The computed error
# bound rarely exceeds a tenth of this value.
HARD_TOLERANCE = 0.01


@dataclass(frozen=True)
class Information:
    """Mutual information between two arms, stored as its deficit from the prior entropy.

    Attributes
    ----------
    entropy : float
        The entropy H(H) of the hypothesis, in nats. It is the upper limit of the information.
    log_deficit : float
        The value ln(`entropy` − `nats`), which stays accurate when the information saturates.
    rel_error : float
        A bound on the relative error of the deficit.
    nats : float
        The mutual information, in nats.
    """

    entropy: float
    log_deficit: float
    rel_error: float = 0.0

    @property
    def nats(self) -> float:
        """The mutual information, in nats."""
        return float(np.maximum(0.0, self.entropy - np.exp(self.log_deficit)))


def log_equivocation(
    p0: ArrayLike, p1: ArrayLike, n: int, prior1: float = 0.5, *, log: bool = False
) -> float:
    """Compute the log of the entropy of the hypothesis given the messages of `n` sensors.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    n : int
        The number of independent sensors per arm, from 1 to 100,000,000.
    prior1 : float, default 0.5
        The prior probability of H1, from 0 to 1.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    float
        The value ln H(hypothesis | messages), with the entropy in nats. It is −inf if the
        messages or the prior determine the hypothesis.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.
    UnprovenError
        If no method bounds the relative error by 1e-5, beyond rounding.

    Examples
    --------
    >>> from stereodev.detection import log_equivocation
    >>> round(log_equivocation([0.7, 0.3], [0.3, 0.7], n=1), 4)
    -0.4929
    """
    return compute_log_equivocation(Arm.from_pmfs(p0, p1, n, prior1, log))[0]


def soft_information(
    p0: ArrayLike, p1: ArrayLike, n: int, prior1: float = 0.5, *, log: bool = False
) -> Information:
    """Compute the mutual information between the messages that the two arms receive.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    n : int
        The number of independent sensors per arm, from 1 to 100,000,000.
    prior1 : float, default 0.5
        The prior probability of H1, from 0 to 1.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    Information
        The information in nats, its deficit, and a bound on the deficit's relative error.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.
    UnprovenError
        If no method bounds the relative error of the equivocation by 1e-5, beyond rounding.

    Examples
    --------
    >>> from stereodev.detection import soft_information
    >>> round(soft_information([0.7, 0.3], [0.3, 0.7], n=1).nats, 4)
    0.0129
    """
    return compute_soft_information(Arm.from_pmfs(p0, p1, n, prior1, log))


def hard_information(
    p0: ArrayLike, p1: ArrayLike, n: int, prior1: float = 0.5, *, log: bool = False
) -> Information:
    """Compute the mutual information between the decisions of the two arms.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    n : int
        The number of independent sensors per arm, from 1 to 100,000,000.
    prior1 : float, default 0.5
        The prior probability of H1, from 0 to 1.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    Information
        The information in nats, its deficit, and a bound on the deficit's relative error.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.
    UnprovenError
        If no method bounds the relative error of the deficit by 0.01, beyond rounding.

    Examples
    --------
    >>> from stereodev.detection import hard_information
    >>> round(hard_information([0.7, 0.3], [0.3, 0.7], n=3).nats, 4)
    0.053
    """
    return compute_hard_information(Arm.from_pmfs(p0, p1, n, prior1, log))


def compute_soft_information(arm: Arm) -> Information:
    """Return the mutual information between the responses of two independent copies of `arm`."""
    log_single, single_error = compute_log_equivocation(arm)
    # H(H|X, Y) only needs to be accurate relative to H(H|X), which dominates the deficit.
    joint_arm = Arm(arm.population.replicate_neurons(2), arm.prior1)
    log_joint, joint_error = compute_log_equivocation(joint_arm, log_scale=log_single)
    log_deficit = _compute_log_deficit(log_single, log_joint)
    return Information(
        compute_prior_entropy(arm.prior1), log_deficit, 2 * single_error + joint_error
    )


def compute_hard_information(arm: Arm) -> Information:
    """Return the mutual information between the decisions of two independent copies of `arm`."""

    def bound_deficit_error(errors: ErrorProbability) -> float:
        return compute_information_from_errors(errors, arm.prior1).rel_error

    errors = compute_error_probability(arm, bound_deficit_error, HARD_TOLERANCE)
    information = compute_information_from_errors(errors, arm.prior1)
    if information.rel_error > HARD_TOLERANCE + 4 * np.expm1(min(arm.rounding_error, 700)):
        raise UnprovenError(
            "no method can prove the false-alarm and miss rates separately, so the deficit of the "
            "information between decisions has a relative error of up to "
            f"{information.rel_error:.0%}"
        )
    return information


def compute_information_from_errors(errors: ErrorProbability, prior1: float) -> Information:
    """Return the mutual information between the decisions of two arms with the rates in `errors`.

    The error bounds in `errors` are propagated to the `rel_error` of the result.
    """
    entropy = compute_prior_entropy(prior1)
    log_priors = np.array([compute_log_complement(compute_log(prior1)), compute_log(prior1)])
    log_rates = np.array([errors.log_false_alarm, errors.log_miss])
    log_deficit = _compute_log_hard_deficit(log_priors, log_rates)
    if max(errors.rel_error, errors.split_error) < 1e-6 or errors.rel_error > 0.5:
        return Information(entropy, log_deficit, 4 * errors.rel_error)

    # Evaluate the deficit over the range of error rates that the bounds allow.
    false_alarm_fraction = np.exp(log_priors[0] + errors.log_false_alarm - errors.log_error)
    margin = errors.split_error + errors.rel_error
    fractions = np.linspace(
        max(false_alarm_fraction - margin, 0), min(false_alarm_fraction + margin, 1), 5
    )
    max_difference = 0.0
    for sign, fraction in product((-1, 1), fractions):
        log_error = errors.log_error - np.log1p(sign * errors.rel_error)
        log_rates = np.minimum(log_error + compute_log([fraction, 1 - fraction]) - log_priors, 0)
        difference = abs(log_deficit - _compute_log_hard_deficit(log_priors, log_rates))
        max_difference = max(max_difference, difference)
    return Information(entropy, log_deficit, float(np.expm1(max_difference)))


def _compute_log_hard_deficit(log_priors: np.ndarray, log_rates: np.ndarray) -> float:
    # The tables hold ln P(decisions | hypothesis) of one arm and of both, one row per hypothesis.
    log_correct = compute_log_complement(log_rates)
    one_arm = np.array([[log_correct[0], log_rates[0]], [log_rates[1], log_correct[1]]])
    both_arms = (one_arm[:, :, None] + one_arm[:, None, :]).reshape(2, 4)

    def compute_log_conditional_entropy(log_likelihoods: np.ndarray) -> float:
        log_joint = log_priors[:, None] + log_likelihoods
        log_a, log_b = log_joint[:, np.isfinite(log_joint).all(axis=0)]
        return Outcomes(log_b - log_a, np.minimum(log_a, log_b)).compute_log_equivocation()

    return _compute_log_deficit(
        compute_log_conditional_entropy(one_arm), compute_log_conditional_entropy(both_arms)
    )


def _compute_log_deficit(log_single: float, log_joint: float) -> float:
    """Return the log deficit, ln(2 H(H|X) − H(H|X, Y)).

    `log_single` is ln H(H|X), and `log_joint` is ln H(H|X, Y).
    """
    if log_single == -np.inf:
        return -np.inf
    return float(log_single + np.log(2 - np.exp(min(log_joint - log_single, 0.0))))


def rate(log_quantity: float, n: int) -> float:
    """Compute the mean decay rate −ln q / N of a quantity q.

    Parameters
    ----------
    log_quantity : float
        The natural logarithm of q, such as an error probability or a deficit.
    n : int
        The number of sensors N, from 1 to 100,000,000.

    Returns
    -------
    float
        The rate, in nats per sensor.

    Raises
    ------
    ValueError
        If `n` is not an integer in its range.

    Examples
    --------
    >>> from stereodev.detection import rate
    >>> rate(-2.0, n=8)
    0.25
    """
    return -log_quantity / check_count("n", n)


def local_slope(log_quantity: Callable[[int], float], n: int, half_step: int = 1) -> float:
    """Estimate the local decay rate −d ln q / dN by a central difference.

    The difference is taken from `n` − `half_step` to `n` + `half_step`. Both ends have the same
    parity, because ties make q alternate between even and odd N. If the lower end would be less
    than 1, both ends are shifted up.

    Parameters
    ----------
    log_quantity : callable
        A function that maps a number of sensors to ln q.
    n : int
        The number of sensors at the centre of the difference, from 1 to 100,000,000.
    half_step : int, default 1
        The distance from `n` to each end, in sensors.

    Returns
    -------
    float
        The slope, in nats per sensor. It is infinite if q is zero at the upper end.

    Raises
    ------
    ValueError
        If `n` or `half_step` is not an integer from 1 to 100,000,000.

    Examples
    --------
    >>> from stereodev.detection import local_slope
    >>> local_slope(lambda n: -0.25 * n + n % 2, n=9)
    0.25
    """
    step = 2 * check_count("half_step", half_step)
    low = max(1, check_count("n", n) - step // 2)
    before, after = log_quantity(low), log_quantity(low + step)
    return np.inf if after == -np.inf else (before - after) / step
