"""The error probability of an arm of identical sensors, for any two message distributions.

Every function takes `p0` and `p1`, of shape (levels,). With `log=True` they are logarithms, which
supports sensors with so little noise that a probability underflows in double precision.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from stereodev.detection.limits import BudgetExceededError, UnprovenError
from stereodev.detection.neuron_count import neurons_needed
from stereodev.detection.populations.base import Chernoff
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.bracket import compute_contour_errors
from stereodev.detection.solvers.exact import has_constant_decision
from stereodev.detection.solvers.saddlepoint import compute_saddlepoint_errors
from stereodev.detection.solvers.solver import (
    TOLERANCE,
    ErrorProbability,
    build_error_probability,
    compute_error_probability,
    compute_exact_errors_within_budget,
)
from stereodev.errors import InputError

METHODS = ("auto", "exact", "contour", "saddlepoint", "chernoff")


def chernoff(p0: ArrayLike, p1: ArrayLike, *, log: bool = False) -> Chernoff:
    """Compute the Chernoff distance, the asymptotic decay rate of the error per sensor.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    Chernoff
        The `distance` in nats, which is infinite for disjoint distributions, and the exponent
        `alpha` that attains it.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.

    Examples
    --------
    >>> from stereodev.detection import chernoff
    >>> result = chernoff([0.7, 0.3], [0.3, 0.7])
    >>> round(result.distance, 4), round(result.alpha, 4)
    (0.0872, 0.5)
    """
    return Arm.from_pmfs(p0, p1, log=log).population.compute_chernoff_distance()


def error_probability(
    p0: ArrayLike,
    p1: ArrayLike,
    n: int,
    prior1: float = 0.5,
    method: str = "auto",
    *,
    log: bool = False,
) -> ErrorProbability:
    """Compute the error rates of a likelihood-ratio test on `n` independent sensors.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    n : int
        The number of independent sensors per arm, from 1 to 100,000,000.
    prior1 : float, default 0.5
        The prior probability of H1, from 0 to 1.
    method : {"auto", "exact", "contour", "saddlepoint", "chernoff"}, default "auto"
        The algorithm. "auto" uses the exact sum where that is fast, and otherwise a method with
        a proven error bound. "saddlepoint" is an approximation and "chernoff" an upper bound.
        Their `rel_error` is measured against "auto", and is infinite if "auto" fails.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    ErrorProbability
        The natural logarithms of the error rates, the method used, and the error bounds.

    Raises
    ------
    ValueError
        If an argument is invalid, or if "exact" or "contour" exceeds its time or memory budget.
    UnprovenError
        If `method` is "auto" and no method bounds the relative error by 0.05, beyond rounding.

    Examples
    --------
    >>> import math
    >>> from stereodev.detection import error_probability
    >>> result = error_probability([0.7, 0.3], [0.3, 0.7], n=3)
    >>> round(math.exp(result.log_error), 6), result.method
    (0.216, 'exact')
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    arm = Arm.from_pmfs(p0, p1, n, prior1, log)
    if method == "auto" or arm.has_zero_error:
        return compute_error_probability(arm)
    if method in APPROXIMATIONS:
        return _measure_approximation_error(arm, APPROXIMATIONS[method](arm))
    try:
        # If the decision is constant, there is no saddlepoint for a contour to pass through.
        if method == "exact" or has_constant_decision(arm):
            return build_error_probability(arm, "exact", compute_exact_errors_within_budget(arm))
        return build_error_probability(arm, method, compute_contour_errors(arm, TOLERANCE))
    except BudgetExceededError:
        raise InputError(
            f"method {method!r} exceeds its time or memory budget for n = {arm.sensors.n:,} with "
            f"{arm.sensors.level_count} distinct levels; use 'auto'"
        ) from None


def sensors_needed(
    p0: ArrayLike, p1: ArrayLike, error: float, prior1: float = 0.5, *, log: bool = False
) -> int | None:
    """Find the minimum number of sensors whose error probability is provably at most `error`.

    Parameters
    ----------
    p0, p1 : array_like of shape (levels,)
        The distributions of one sensor's received level under H0 and H1. Each must sum to one
        within 1e-6. Two pandas Series are matched by label.
    error : float
        The target error probability, above 0 and below 1.
    prior1 : float, default 0.5
        The prior probability of H1, from 0 to 1.
    log : bool, default False
        Whether `p0` and `p1` hold natural logarithms of probabilities.

    Returns
    -------
    int or None
        The number of sensors, at least 1, or None if 100,000,000 sensors don't reach `error`.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.
    UnprovenError
        If the error probability can't be proven for a sensor count that the search visits.

    Examples
    --------
    >>> from stereodev.detection import sensors_needed
    >>> sensors_needed([0.7, 0.3], [0.3, 0.7], error=0.01)
    31
    """
    return neurons_needed(Arm.from_pmfs(p0, p1, log=log).population, error, prior1).n


def _compute_chernoff_bound(arm: Arm) -> ErrorProbability:
    log_bound = float(arm.compute_log_chernoff_bound(arm.optimal_tilt))
    log_false_alarm, log_miss = (min(log_bound - log_prior, 0.0) for log_prior in arm.log_priors)
    return ErrorProbability(log_bound, log_false_alarm, log_miss, "chernoff", np.inf, np.inf)


def _compute_saddlepoint_approximation(arm: Arm) -> ErrorProbability:
    return build_error_probability(arm, "saddlepoint", compute_saddlepoint_errors(arm))


APPROXIMATIONS = {
    "chernoff": _compute_chernoff_bound,
    "saddlepoint": _compute_saddlepoint_approximation,
}


def _measure_approximation_error(arm: Arm, approximation: ErrorProbability) -> ErrorProbability:
    """Return `approximation` with its `rel_error` measured against `compute_error_probability`.

    If `compute_error_probability` raises `UnprovenError`, return `approximation` unchanged.
    """
    try:
        reference = compute_error_probability(arm)
    except UnprovenError:
        return approximation
    with np.errstate(over="ignore"):
        difference = abs(float(np.expm1(approximation.log_error - reference.log_error)))
    return replace(approximation, rel_error=difference + (1 + difference) * reference.rel_error)
