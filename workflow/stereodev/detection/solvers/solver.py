"""The solver, which tries each applicable method until an error bound meets the tolerance."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from stereodev.detection.limits import (
    MAX_RELATIVE_ERROR,
    BudgetExceededError,
    UnprovenError,
    check_rounding_error,
)
from stereodev.detection.populations.gaussian import GaussianPopulation
from stereodev.detection.solvers.arm import Arm, ErrorRates
from stereodev.detection.solvers.bracket import compute_contour_errors
from stereodev.detection.solvers.exact import compute_exact_errors, estimate_exact_cost
from stereodev.detection.solvers.lattice import enumerate_lattice_outcomes
from stereodev.detection.solvers.meet_in_the_middle import enumerate_outcomes_by_halves
from stereodev.detection.solvers.outcomes import Outcomes
from stereodev.detection.solvers.pruned import enumerate_outcomes_by_pruning

TOLERANCE = 5e-4  # The solver stops at this relative error.
FAST_EXACT_COST = 1_600_000  # This covers two levels at N = 1,000,000, or four at N = 1,000.
MAX_EXACT_COST = 6_000_000  # This keeps memory use under 1 GB.
MAX_EXACT_LEVELS = 256  # The exact sum takes one iteration per level.
FAST_OUTCOME_COUNT = 100_000

Enumerators = dict[str, Callable[[Arm], Outcomes]]
Method = tuple[str, Callable[[Arm], ErrorRates]]


@dataclass(frozen=True)
class ErrorProbability:
    """The error rates of an arm as natural logarithms, with bounds on their numerical error.

    Attributes
    ----------
    log_error : float
        The logarithm of the error probability Pe = π0 P(false alarm) + π1 P(miss). It is −inf if
        no error is possible.
    log_false_alarm : float
        The logarithm of P(decide H1 | H0).
    log_miss : float
        The logarithm of P(decide H0 | H1).
    method : str
        The method that produced the result: "exact", "contour", "lattice", "pruned", "halves",
        "bracket", "saddlepoint" or "chernoff", or "left out" for a recording.
    rel_error : float
        A bound on the relative error of Pe, including rounding.
    split_error : float
        A bound on the absolute errors of π0 P(false alarm) and π1 P(miss), as a fraction of Pe.
    """

    log_error: float
    log_false_alarm: float
    log_miss: float
    method: str
    rel_error: float
    split_error: float = 0.0


def compute_error_probability(
    arm: Arm,
    get_error_bound: Callable[[ErrorProbability], float] = attrgetter("rel_error"),
    tolerance: float = TOLERANCE,
    fast_cost: int = FAST_EXACT_COST,
) -> ErrorProbability:
    """Compute the error probability of `arm` with the first method that meets `tolerance`.

    If no method meets `tolerance`, return the result with the smallest error bound. The exact sum
    is tried before the contour integral if its cost is at most `fast_cost`.
    """
    if arm.has_zero_error:
        # With a prior of 0 or 1, the decision doesn't depend on the sensors.
        log_false_alarm = 0.0 if arm.prior1 == 1 else -np.inf
        log_miss = 0.0 if arm.prior1 == 0 else -np.inf
        return ErrorProbability(-np.inf, log_false_alarm, log_miss, "exact", 0.0)
    best, min_error_bound = None, np.inf
    for method, compute_rates in _iterate_methods(arm, fast_cost):
        with suppress(BudgetExceededError):
            candidate = build_error_probability(arm, method, compute_rates(arm))
            if (error_bound := get_error_bound(candidate)) < min_error_bound:
                best, min_error_bound = candidate, error_bound
            if min_error_bound <= tolerance + arm.rounding_error or method == "exact":
                break
    max_error_bound = MAX_RELATIVE_ERROR + 2 * np.expm1(min(arm.rounding_error, 700))
    if best is None or best.rel_error > max_error_bound:
        raise UnprovenError(
            "no method can prove the error probability: the log-likelihood ratio has too many "
            "values to enumerate, and gaps too wide to integrate. The typical cause is many "
            "sensors with several levels and very low noise"
        )
    check_rounding_error(arm.rounding_error, best.log_error)
    return best


def _iterate_methods(arm: Arm, fast_cost: int) -> Iterator[Method]:
    """Yield the name and the function of each method that applies to `arm`, cheapest first."""
    population = arm.population
    if isinstance(population, GaussianPopulation) and population.is_linear:
        yield "exact", lambda arm: ErrorRates(*population.compute_log_linear_rates(arm.threshold))
    fast_enumerators, slow_enumerators = select_enumerators(arm)
    yield from _wrap_enumerators(fast_enumerators)
    has_exact_sum = arm.has_identical_sensors and arm.sensors.level_count <= MAX_EXACT_LEVELS
    if has_exact_sum and estimate_exact_cost(arm) <= fast_cost:
        yield "exact", compute_exact_errors
    yield "contour", lambda arm: compute_contour_errors(arm, TOLERANCE)
    if has_exact_sum:
        yield "exact", compute_exact_errors_within_budget
    yield from _wrap_enumerators(slow_enumerators)


def select_enumerators(arm: Arm) -> tuple[Enumerators, Enumerators]:
    """Return the fast and the slow enumeration methods for `arm`, each keyed by method name.

    The fast methods are tried before the contour integral, and the slow methods after it.
    """
    if isinstance(arm.population, GaussianPopulation):
        return {}, {}
    if not arm.has_identical_sensors or arm.sensors.level_count == 1:
        enumerate_few = partial(enumerate_outcomes_by_halves, max_count=FAST_OUTCOME_COUNT)
        return {"halves": enumerate_few}, {"halves": enumerate_outcomes_by_halves}
    if arm.sensors.n == 1:
        return {"exact": _enumerate_single_sensor_outcomes}, {}
    return {}, {
        "lattice": enumerate_lattice_outcomes,
        "pruned": enumerate_outcomes_by_pruning,
        "halves": enumerate_outcomes_by_halves,
    }


def _wrap_enumerators(enumerators: Enumerators) -> Iterator[Method]:
    """Convert each of `enumerators` to a method that returns error rates."""

    def compute_rates(enumerate_outcomes: Callable[[Arm], Outcomes], arm: Arm) -> ErrorRates:
        return enumerate_outcomes(arm).compute_error_rates(arm)

    return ((name, partial(compute_rates, function)) for name, function in enumerators.items())


def _enumerate_single_sensor_outcomes(arm: Arm) -> Outcomes:
    log_a, log_b = arm.log_priors[0] + arm.sensors.log_p0, arm.log_priors[1] + arm.sensors.log_p1
    return Outcomes(arm.sensors.ratios - arm.threshold, np.minimum(log_a, log_b))


def compute_exact_errors_within_budget(arm: Arm) -> ErrorRates:
    """Return the exact error rates of `arm`.

    Raise `BudgetExceededError` if the estimated cost exceeds `MAX_EXACT_COST`.
    """
    if estimate_exact_cost(arm) > MAX_EXACT_COST:
        raise BudgetExceededError
    return compute_exact_errors(arm)


def build_error_probability(arm: Arm, method: str, rates: ErrorRates) -> ErrorProbability:
    """Build an `ErrorProbability` from the `rates` that `method` computed for `arm`.

    The rates are clipped to their feasible range, and `arm.rounding_error` is added to their error
    bounds.
    """
    # Rounding can make a rate exceed one.
    clipped = ErrorRates(float(min(rates.log_false_alarm, 0.0)), float(min(rates.log_miss, 0.0)))
    rounding_error = np.expm1(min(arm.rounding_error, 700.0)) * (1 + rates.rel_error)
    return ErrorProbability(
        min(arm.compute_log_error(clipped), min(arm.log_priors)),  # Pe ≤ min(π0, π1)
        clipped.log_false_alarm,
        clipped.log_miss,
        method,
        float(rates.rel_error + rounding_error),
        float(min(rates.split_error, 1 + rates.rel_error) + rounding_error),
    )
