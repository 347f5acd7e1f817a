"""The minimum number of neurons that reaches a target error, and the error floor."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from stereodev.detection.analysis import population_error
from stereodev.detection.checks import MAX_SENSORS, check_count, check_number
from stereodev.detection.limits import BudgetExceededError
from stereodev.detection.neuron_count_result import Needed
from stereodev.detection.populations.base import FactorizedPopulation, Population
from stereodev.detection.populations.shared_noise import SharedNoisePopulation
from stereodev.detection.recordings.error_curve import estimate_error_curve
from stereodev.detection.recordings.neuron_count import estimate_neurons_needed
from stereodev.detection.recordings.recording import Recording
from stereodev.detection.simulation.monte_carlo import Seed
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.bracket import compute_contour_errors
from stereodev.detection.solvers.solver import ErrorProbability, build_error_probability
from stereodev.errors import InputError

DEFAULT_MAX_FACTORY_SIZE = 100_000  # The default of `most` if `population` is a callable.
TARGET_TOLERANCE = 1e-9  # An error that is provably this close to the target counts as reaching it.


def error_floor(population: Population, prior1: float = 0.5) -> float:
    """Compute the error probability in the limit of infinitely many neurons.

    Parameters
    ----------
    population : Population
        A model. Only shared noise can cause a floor.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.

    Returns
    -------
    float
        The natural logarithm of the error floor, or -inf if there is none.

    Raises
    ------
    ValueError
        If `population` is not a model, as with a recording, or `prior1` is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import Sensor, error_floor, shared_noise_population
    >>> population = shared_noise_population(Sensor(thresholds=[0.5]), n=1, correlation=0.1)
    >>> print(f"{np.exp(error_floor(population)):.4f}")
    0.0569
    """
    prior1 = check_number("prior1", prior1, 0, 1)
    if not isinstance(population, FactorizedPopulation | SharedNoisePopulation):
        raise InputError(
            f"population must be a model, got {type(population).__name__}. A recording doesn't "
            "determine its error floor; use neurons_needed to extrapolate its error"
        )
    if population.limit is None:
        return -np.inf
    return population_error(population.limit, prior1).log_error


def neurons_needed(
    population: Population | Callable[[int], Population],
    error: float,
    prior1: float = 0.5,
    most: int | None = None,
    *,
    seed: Seed = 0,
) -> Needed:
    """Find the minimum number of neurons that reaches an error probability.

    Parameters
    ----------
    population : Population or callable
        A function, a model or a recording. A function maps n to a population of n neurons, which
        must include the neurons of every smaller population. For a model with shared noise, n is
        the number of sensors. For any other model, n is the number of independent copies. For a
        recording, the error is the mean error of a decoder that is fitted to n neurons from the
        same distribution as the recorded neurons, with as many trials as were recorded.
    error : float
        The target error probability, above 0 and below 1.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.
    most : int, optional
        The maximum n to consider. The default is 100,000 for a function and 100,000,000 for a
        model. A recording is never extrapolated beyond ten times its neurons.
    seed : int, numpy.random.Generator or None, default 0
        The random seed of a recording's subsets and bootstrap.

    Returns
    -------
    Needed
        The count `n`, or None and the `reason`. For a recording it is an `EstimatedNeeded`, which
        adds a confidence interval for `n`, the error curve and `plot()`.

    Raises
    ------
    ValueError
        If an argument is out of range, or `prior1` is 0 or 1 for a recording.
    UnprovenError
        If no method can bound the numerical error at a neuron count that the search evaluates.

    Examples
    --------
    >>> from stereodev.detection import Tuning, neurons_needed
    >>> neurons_needed(Tuning(step=0.2).poisson, error=0.01).n
    193
    """
    error = check_number("error", error, 0, 1, inclusive=False)
    prior1 = check_number("prior1", prior1, 0, 1, inclusive=not isinstance(population, Recording))
    max_count = None if most is None else check_count("most", most)
    if isinstance(population, Recording):
        curve = estimate_error_curve(population, prior1, np.random.default_rng(seed))
        return estimate_neurons_needed(population, curve, error, prior1, max_count)

    log_target = np.log(error)
    build_population: Callable[[int], Population]
    if isinstance(population, SharedNoisePopulation):
        build_population, default_max_count = population.replace_sensor_count, MAX_SENSORS
    elif isinstance(population, FactorizedPopulation):
        build_population, default_max_count = population.replicate_neurons, MAX_SENSORS
    elif callable(population):
        build_population, default_max_count = population, DEFAULT_MAX_FACTORY_SIZE
    else:
        raise InputError(
            "population must be a model, a function from n to a model, or a recording, "
            f"got {type(population).__name__}"
        )
    max_count = max_count or default_max_count

    def is_count_sufficient(neuron_count: int) -> bool:
        return _is_target_reached(build_population(neuron_count), prior1, log_target)

    log_floor = error_floor(build_population(1), prior1)
    lower_count, upper_count = 0, 1
    while not is_count_sufficient(upper_count):
        if log_floor >= log_target:
            floor = f"{np.exp(log_floor):.3g}"
            return Needed(None, log_floor, f"shared noise keeps the error above {floor}")
        if upper_count == max_count:
            reason = _describe_unreached_target(build_population(max_count), max_count)
            return Needed(None, log_floor, reason)
        lower_count, upper_count = upper_count, min(2 * upper_count, max_count)
    # Bisection is valid because Pe is non-increasing in N.
    min_count = bisect_left(range(upper_count), True, lower_count + 1, key=is_count_sufficient)
    return Needed(min_count, log_floor)


def _is_target_reached(population: Population, prior1: float, log_target: float) -> bool:
    """Return whether ln Pe of `population` is provably at most `log_target`."""
    arm = Arm(population, prior1) if isinstance(population, FactorizedPopulation) else None
    if arm and (
        arm.has_zero_error
        or arm.compute_log_chernoff_bound(arm.optimal_tilt) + arm.rounding_error < log_target
    ):
        return True
    probability = population_error(population, prior1)
    margin = abs(probability.log_error - log_target)
    if arm and probability.method == "contour" and margin < probability.rel_error:
        probability = _refine_error_probability(arm, probability, margin / 2)
    if probability.method == "exact":
        return probability.log_error <= log_target + min(probability.rel_error, TARGET_TOLERANCE)
    return probability.log_error + probability.rel_error <= log_target + TARGET_TOLERANCE


def _refine_error_probability(
    arm: Arm, fallback: ErrorProbability, tolerance: float
) -> ErrorProbability:
    """Recompute the error probability of `arm` by contour integration, aiming for `tolerance`.

    Return `fallback` if the integration raises `BudgetExceededError`.
    """
    try:
        return build_error_probability(arm, "contour", compute_contour_errors(arm, tolerance))
    except BudgetExceededError:
        return fallback


def _describe_unreached_target(population: Population, max_count: int) -> str:
    if (
        isinstance(population, FactorizedPopulation)
        and population.compute_chernoff_distance().distance == 0
    ):
        return "the neurons respond alike to both stimuli"
    return f"{max_count:,} neurons are too few"
