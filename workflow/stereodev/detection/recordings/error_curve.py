"""A recording's error probability as a function of the number of neurons.

The curve is measured on subsets of the recorded neurons, and extrapolated to larger counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stereodev.detection.recordings.cross_validation import (
    compute_variance_inflation,
    estimate_error_rate,
)
from stereodev.detection.recordings.growth_laws import (
    D_PRIME_GRID,
    convert_d_prime_to_error,
    convert_error_to_d_prime,
    fit_lapse_law,
    fit_power_law,
    fit_saturating_law,
)
from stereodev.detection.recordings.recording import Recording
from stereodev.detection.recordings.subsets import (
    DENSE_RANGE,
    SUBSET_COUNT,
    SubsetErrors,
    cross_validate_subsets,
)

MAX_EXTRAPOLATION = 10  # The maximum ratio of an extrapolated to the recorded neuron count.
MIN_EXTRAPOLATED_NEURONS = 16
EXTRAPOLATED_POINTS = 20
BOOTSTRAP_COUNT = 1000
MAX_VARIATION = 0.5  # The relative deviation is unbounded where d′ is near zero.
# Half-size subsets form complementary pairs, so their variance has one degree of freedom per pair.
VARIATION_DEGREES_OF_FREEDOM = SUBSET_COUNT // 2


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """A decoder's mean error as a function of the neuron count, at the recorded trial count.

    Attributes
    ----------
    n : ndarray of int, shape (points,)
        Numbers of neurons, in ascending order.
    error : ndarray of float, shape (points,)
        The error probability, not its logarithm.
    low, high : ndarray of float, shape (points,)
        The confidence bounds of `error`, at the recording's `confidence`.
    extrapolated : ndarray of bool, shape (points,)
        Whether each `n` exceeds the number of recorded neurons.
    """

    n: np.ndarray
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray
    extrapolated: np.ndarray


def estimate_error_curve(
    recording: Recording, prior1: float, rng: np.random.Generator
) -> ErrorCurve:
    """Measure the error curve of `recording` on neuron subsets, and extrapolate it if possible.

    Extrapolation requires at least `MIN_EXTRAPOLATED_NEURONS` recorded neurons, and an error whose
    upper confidence bound is below the chance level.
    """
    subsets = cross_validate_subsets(recording, prior1, rng)
    sizes = np.array([subset.neuron_count for subset in subsets])
    errors = np.array(
        [
            estimate_error_rate(
                subset.trial_errors, prior1, subset.noise_fraction, recording.confidence
            )
            for subset in subsets
        ]
    ).T
    is_below_chance = errors[2, -1] < min(prior1, 1 - prior1)
    errors = _add_sampling_variance(errors, subsets, prior1, recording.confidence)
    recorded_count = sizes[-1]
    if is_below_chance and recorded_count >= MIN_EXTRAPOLATED_NEURONS:
        factors = np.geomspace(1, MAX_EXTRAPOLATION, EXTRAPOLATED_POINTS + 1)[1:]
        extrapolated_sizes = np.round(recorded_count * factors).astype(int)
        predicted = _extrapolate_errors(
            subsets, extrapolated_sizes, prior1, recording.confidence, rng
        )
        predicted[:2] = predicted[:2].clip(max=errors[:2, -1:])
        # Trials too rare to occur in the recording may be misclassified at any neuron count.
        predicted[2] = predicted[2].clip(min=compute_error_resolution(recording, prior1))
        sizes, errors = np.append(sizes, extrapolated_sizes), np.hstack([errors, predicted])
    return ErrorCurve(sizes, errors[0], errors[1], errors[2], sizes > recorded_count)


def compute_error_resolution(recording: Recording, prior1: float) -> float:
    """Return the upper confidence bound of the error rate for zero errors in `recording`."""
    no_errors = np.zeros(len(recording.responses[0])), np.zeros(len(recording.responses[1]))
    return estimate_error_rate(no_errors, prior1, 0.0, recording.confidence)[2]


def interpolate_neuron_count(
    sizes: np.ndarray, errors: np.ndarray, target: float, prior1: float
) -> int | None:
    """Return the minimum neuron count at which the interpolated `errors` are at most `target`.

    `sizes` holds the neuron count of each element of `errors`. Return None if all `errors` exceed
    `target`.
    """
    indices = np.flatnonzero(errors <= target)
    if not indices.size:
        return None
    if indices[0] == 0:
        return int(sizes[0])
    bracket = slice(indices[0] - 1, indices[0] + 1)
    squared_d_primes = convert_error_to_d_prime(errors[bracket], prior1) ** 2
    n = np.interp(convert_error_to_d_prime(target, prior1) ** 2, squared_d_primes, sizes[bracket])
    return max(int(np.ceil(n)), int(sizes[bracket][0]) + 1)


def _estimate_neuron_variation(subsets: list[SubsetErrors]) -> float:
    """Estimate the relative standard deviation of d′ due to the random sampling of neurons.

    The variance of d′ between subsets with half of the recorded neurons estimates its variance
    between independent recordings of the full size.
    """
    halves = [subset for subset in subsets if subset.neuron_count <= subsets[-1].neuron_count / 2]
    return min(_compute_relative_deviation(halves[-1].d_primes), MAX_VARIATION) if halves else 0.0


def _compute_relative_deviation(d_primes: np.ndarray) -> float:
    return float(d_primes.std() / max(d_primes.mean(), D_PRIME_GRID[0]))


def _add_sampling_variance(
    errors: np.ndarray, subsets: list[SubsetErrors], prior1: float, confidence: float
) -> np.ndarray:
    """Widen the confidence intervals in `errors` by the sampling variance of neurons and subsets.

    The three rows of `errors` and of the result are the estimate, the lower bound and the upper
    bound.
    """
    subset_variances = [
        _compute_relative_deviation(subset.d_primes) ** 2 / subset.d_primes.size
        for subset in subsets
    ]
    deviation = np.sqrt(_estimate_neuron_variation(subsets) ** 2 + np.array(subset_variances))
    estimate, upper, lower = convert_error_to_d_prime(errors, prior1)
    factor = np.exp(stdtrit(VARIATION_DEGREES_OF_FREEDOM, (1 + confidence) / 2) * deviation)
    low = convert_d_prime_to_error(
        estimate + np.hypot(upper - estimate, upper * (factor - 1)), prior1
    )
    high = convert_d_prime_to_error(
        estimate - np.hypot(estimate - lower, lower * (1 - 1 / factor)), prior1
    )
    low = np.minimum(low, errors[1])
    high = np.maximum(high, errors[2])
    return np.array([errors[0], low, high])


def _extrapolate_errors(
    subsets: list[SubsetErrors],
    sizes: np.ndarray,
    prior1: float,
    confidence: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the extrapolated error and its lower and upper bounds at the neuron counts `sizes`.

    The interval contains the confidence intervals of all three models in `growth_laws`.
    """
    recorded_count = subsets[-1].neuron_count
    fitted_subsets = [
        subset for subset in subsets if subset.neuron_count >= recorded_count // DENSE_RANGE
    ]
    d_primes = _bootstrap_d_primes(fitted_subsets, prior1, rng)
    fitted_sizes = np.array([subset.neuron_count for subset in fitted_subsets])
    points = fitted_sizes / recorded_count, d_primes, sizes / recorded_count
    predictions = np.array(
        [fit_power_law(*points), fit_saturating_law(*points), fit_lapse_law(*points, prior1)]
    )
    estimate = np.median(predictions[:, 0], axis=0)
    neuron_noise = rng.standard_t(VARIATION_DEGREES_OF_FREEDOM, (BOOTSTRAP_COUNT, 1))
    neuron_noise *= _estimate_neuron_variation(subsets)
    tail_probability = (1 - confidence) / 2
    lower, upper = np.quantile(
        predictions[:, 1:] * np.exp(neuron_noise), [tail_probability, 1 - tail_probability], axis=1
    )
    upper, lower = np.maximum(upper.max(axis=0), estimate), np.minimum(lower.min(axis=0), estimate)
    return convert_d_prime_to_error(np.array([estimate, upper, lower]), prior1)


def _bootstrap_d_primes(
    subsets: list[SubsetErrors], prior1: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the measured and the bootstrapped equivalent d′ for each element of `subsets`.

    The result has shape (1 + BOOTSTRAP_COUNT, len(subsets)). Row 0 holds the measured values, and
    each other row holds one Bayesian bootstrap replicate of the trials.

    Each stimulus gets a pseudocount of 0.25 trials that are misclassified at every subset size, so
    that no replicate assigns zero probability to errors that were never observed.
    """
    errors = np.zeros((1 + BOOTSTRAP_COUNT, len(subsets)))
    for stimulus, prior in enumerate((1 - prior1, prior1)):
        trial_errors = np.array([subset.trial_errors[stimulus] for subset in subsets]).T
        trial_errors = np.vstack([trial_errors, np.ones(len(subsets))])
        # This is the Bayesian bootstrap, with the variance inflation of a held-out error count.
        counts = np.append(np.ones(len(trial_errors) - 1), 0.25)
        concentrations = counts / compute_variance_inflation(subsets[-1].noise_fraction)
        errors[0] += prior * counts @ trial_errors / counts.sum()
        errors[1:] += prior * np.array(
            [rng.dirichlet(concentrations) @ trial_errors for _ in errors[1:]]
        )
    deviations = [
        _compute_relative_deviation(subset.d_primes) / np.sqrt(subset.d_primes.size)
        for subset in subsets
    ]
    d_primes = convert_error_to_d_prime(errors, prior1)
    d_primes[1:] *= np.exp(deviations * rng.standard_normal(errors[1:].shape))
    return d_primes
