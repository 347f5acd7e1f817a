"""The error probability, Chernoff distance, information and simulated error of any population."""

from dataclasses import replace
from typing import Any

import numpy as np

from stereodev.detection.checks import check_number
from stereodev.detection.information import (
    Information,
    compute_hard_information,
    compute_information_from_errors,
    compute_soft_information,
)
from stereodev.detection.populations.base import Chernoff, Population
from stereodev.detection.populations.shared_noise import SharedNoisePopulation
from stereodev.detection.recordings.recording import Recording
from stereodev.detection.simulation.monte_carlo import (
    Estimate,
    Seed,
    estimate_binomial_error,
    estimate_tilted_error,
    iterate_batches,
    validate_sampling_arguments,
)
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.equivocation import compute_log_equivocation
from stereodev.detection.solvers.shared_bracket import compute_bracketed_error
from stereodev.detection.solvers.solver import ErrorProbability, compute_error_probability
from stereodev.errors import InputError

INFORMATION_FUNCTIONS = {
    "decisions": compute_hard_information,
    "responses": compute_soft_information,
}


def population_error(population: Population, prior1: float = 0.5) -> ErrorProbability:
    """Compute the error probability of the optimal decision, or of a recording's decoder.

    Parameters
    ----------
    population : Population
        A model, such as one from `poisson_population`, or a recording.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.

    Returns
    -------
    ErrorProbability
        The natural logarithms of the error rates, with the method and its error bound. For a
        recording it is a `PredictedError`, which adds a confidence interval.

    Raises
    ------
    ValueError
        If `population` is not a `Population`, or `prior1` is out of range.
    UnprovenError
        If no method can bound the relative error by 0.05.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import poisson_population, population_error
    >>> population = poisson_population([2.0, 10.0, 0.5], [3.0, 8.0, 1.5], counts=[4, 3, 6])
    >>> print(f"{np.exp(population_error(population).log_error):.3f}")
    0.063
    """
    prior1 = _validate_arguments(population, prior1)
    if isinstance(population, Recording):
        return population.predict_error(prior1)
    if isinstance(population, SharedNoisePopulation):
        if prior1 in (0, 1):  # The decision ignores the sensors, so their number is irrelevant.
            population = population.replace_sensor_count(1)
        elif not population.is_enumerable(prior1):
            return compute_bracketed_error(population, prior1)
    return compute_error_probability(_build_arm(population, prior1))


def population_chernoff(population: Population) -> Chernoff:
    """Compute the Chernoff distance of the joint response of all neurons in `population`.

    Parameters
    ----------
    population : Population
        A model, or a recording whose decoder has Gaussian scores.

    Returns
    -------
    Chernoff
        The `distance` in nats, for which Pe <= exp(-distance), and the exponent `alpha`.

    Raises
    ------
    ValueError
        If `population` is not a `Population`.
    UnprovenError
        If a recording's scores fail the normality test, or a population with shared noise
        has too many outcomes to enumerate.

    Examples
    --------
    >>> from stereodev.detection import gaussian_population, population_chernoff
    >>> round(population_chernoff(gaussian_population(0, 2, 1)).distance, 3)
    0.5
    """
    return _build_arm(population, 0.5).population.compute_chernoff_distance()


def population_equivocation(population: Population, prior1: float = 0.5) -> float:
    """Compute the logarithm of the conditional entropy of the stimulus given the response.

    Parameters
    ----------
    population : Population
        A model, or a recording whose decoder has Gaussian scores.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.

    Returns
    -------
    float
        The natural logarithm of H(hypothesis | response), where H is in nats.

    Raises
    ------
    ValueError
        If `population` is not a `Population`, or `prior1` is out of range.
    UnprovenError
        If no method can bound the numerical error, or a recording's scores fail the normality test.

    Examples
    --------
    >>> from stereodev.detection import gaussian_population, population_equivocation
    >>> print(f"{population_equivocation(gaussian_population(0, 2, 1)):.3f}")
    -1.032
    """
    return compute_log_equivocation(_build_arm(population, prior1))[0]


def population_information(
    population: Population, prior1: float = 0.5, between: str = "decisions"
) -> Information:
    """Compute the mutual information between two copies of `population` with independent noise.

    Parameters
    ----------
    population : Population
        The model or recording of each arm.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.
    between : {"decisions", "responses"}, default "decisions"
        Whether to use the arms' binary decisions or their complete responses.

    Returns
    -------
    Information
        The information in nats, its deficit from the stimulus entropy, and an error bound.

    Raises
    ------
    ValueError
        If `population` is not a `Population`, or `prior1` or `between` is invalid.
    UnprovenError
        If no method can bound the numerical error, or if `between` is "responses" and a recording's
        scores fail the normality test.

    Examples
    --------
    >>> from stereodev.detection import gaussian_population, population_information
    >>> round(population_information(gaussian_population(0, 2, 1)).nats, 3)
    0.113
    """
    if between not in INFORMATION_FUNCTIONS:
        raise InputError(
            f"between must be one of {', '.join(INFORMATION_FUNCTIONS)}, got {between!r}"
        )
    if isinstance(population, Recording) and between == "decisions":
        return compute_information_from_errors(population_error(population, prior1), prior1)
    information = INFORMATION_FUNCTIONS[between](_build_arm(population, prior1))
    if isinstance(population, Recording):  # A recording's d′ is an estimate with no error bound.
        return replace(information, rel_error=np.inf)
    return information


def simulate_population(
    population: Population,
    prior1: float = 0.5,
    trials: int = 20_000,
    confidence: float = 0.95,
    seed: Seed = None,
) -> Estimate:
    """Estimate the error probability of a population by Monte Carlo simulation.

    Importance sampling is used, so the probability may be arbitrarily small. Sensors with shared
    noise use plain sampling. A recording has no model to sample from, so its result is the error
    rate on its held-out trials.

    Parameters
    ----------
    population : Population
        A model or a recording.
    prior1 : float, default 0.5
        The prior probability of stimulus 1, from 0 to 1.
    trials : int, default 20000
        The number of simulated trials, at least 2. It is ignored for a recording.
    confidence : float, default 0.95
        The confidence level of the interval, above 0 and below 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    Estimate
        The natural logarithms of the estimate and of its confidence bounds.

    Raises
    ------
    ValueError
        If `population` is not a `Population`, or an argument is out of range.

    Examples
    --------
    >>> from stereodev.detection import gaussian_population, simulate_population
    >>> round(simulate_population(gaussian_population(0, 20, 1), seed=0).log_error)
    -53
    """
    prior1 = _validate_arguments(population, prior1)
    if isinstance(population, Recording):
        confidence = check_number("confidence", confidence, 0, 1, inclusive=False)
        prediction = replace(population, confidence=confidence).predict_error(prior1)
        return Estimate(prediction.log_error, prediction.log_low, prediction.log_high)
    if isinstance(population, SharedNoisePopulation) and population.is_mixture and 0 < prior1 < 1:
        return _simulate_shared_noise(population, prior1, trials, confidence, seed)
    return estimate_tilted_error(_build_arm(population, prior1), trials, confidence, seed)


def _simulate_shared_noise(
    population: SharedNoisePopulation, prior1: float, trials: int, confidence: float, seed: Seed
) -> Estimate:
    sensor, mixture = population.sensor, population.build_mixture(prior1)
    trial_count, tail_probability = validate_sampling_arguments(
        trials, len(mixture.log_pmfs), confidence
    )
    rng, error_count = np.random.default_rng(seed), 0
    for batch in iterate_batches(trial_count, sensor.levels):
        filled = rng.random(batch.stop - batch.start) < prior1
        noise = sensor.sigma * np.sqrt(population.correlation) * rng.standard_normal(filled.size)
        pmfs = np.exp(
            population.compute_conditional_log_pmfs(np.where(filled, *sensor.means[::-1]) + noise)
        )
        level_counts = rng.multinomial(population.n, pmfs / pmfs.sum(axis=1, keepdims=True))
        log_p0, log_p1 = mixture.compute_log_likelihoods(level_counts).T
        # At a tie, both decisions have the same error probability.
        decisions = log_p1 + np.log(prior1) > log_p0 + np.log1p(-prior1)
        error_count += int(np.sum(decisions != filled))
    return estimate_binomial_error(error_count, trial_count, tail_probability)


def _build_arm(population: Population, prior1: float) -> Arm:
    prior1 = _validate_arguments(population, prior1)
    return Arm(population.to_factorized_population(prior1), prior1)


def _validate_arguments(population: Any, prior1: Any) -> float:
    """Validate `population` and `prior1`, and return `prior1` as a float."""
    if not isinstance(population, Population):
        raise InputError(
            "population must come from a function such as poisson_population, "
            f"got {type(population).__name__}"
        )
    return check_number("prior1", prior1, 0, 1)
