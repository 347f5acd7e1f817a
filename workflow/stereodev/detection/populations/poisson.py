"""Independent neurons with Poisson spike counts.

If the expected counts under H0 and H1 are λ0 and λ1, a response of k spikes has the log-likelihood
ratio k ln(λ1/λ0) − (λ1 − λ0). Tilting by s gives a Poisson neuron with the expected count
λ0^(1−s) λ1^s.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from stereodev.detection.checks import MAX_SENSORS, check_neuron_values, check_same_shape
from stereodev.detection.labels import align_arguments
from stereodev.detection.limits import OutcomeBudget
from stereodev.detection.logspace import EPSILON
from stereodev.detection.populations.base import (
    RATIO_TOLERANCE,
    FactorizedPopulation,
    RatioPmf,
    TiltedDistribution,
    compute_geometric_minus_arithmetic_mean,
)
from stereodev.detection.populations.groups import bound_counts, compute_log_geometric_mean
from stereodev.errors import InputError

MAX_RATE = 1e9
MAX_LOG_RATE_GAIN = 200  # The maximum increase of a log rate that a tilt may cause.


def poisson_population(
    rates0: ArrayLike, rates1: ArrayLike, counts: ArrayLike | None = None
) -> PoissonPopulation:
    """Create a population of independent neurons with Poisson spike counts.

    Arguments that are pandas objects are matched by label.

    Parameters
    ----------
    rates0, rates1 : array_like of shape (neurons,)
        The expected number of spikes per trial under H0 and H1, from 0 to 1e9.
    counts : array_like of shape (neurons,), optional
        The number of independent copies of each neuron, as integers from 0 to 100,000,000. The
        default is one of each.

    Returns
    -------
    Population
        The population, for `population_error` and the related functions.

    Raises
    ------
    ValueError
        If a value is out of range, or if the shapes or labels of the arguments differ.

    Examples
    --------
    >>> import math
    >>> from stereodev.detection import poisson_population, population_error
    >>> population = poisson_population([2.0, 10.0, 0.5], [3.0, 8.0, 1.5], counts=[4, 3, 6])
    >>> round(math.exp(population_error(population).log_error), 4)
    0.0626
    """
    rates0, rates1, counts = align_arguments(rates0=rates0, rates1=rates1, counts=counts)
    rates0 = check_neuron_values("rates0", rates0, 0, MAX_RATE)
    rates1 = check_neuron_values("rates1", rates1, 0, MAX_RATE)
    counts = np.ones(rates0.size) if counts is None else counts
    counts = check_neuron_values("counts", counts, 0, MAX_SENSORS)
    check_same_shape(rates0=rates0, rates1=rates1, counts=counts)
    if (fractional := counts[counts % 1 != 0]).size:
        raise InputError(f"counts must be integers, got {fractional[0]}")
    rates = np.stack([rates0, rates1]) * counts

    # If a neuron's rate is zero under one hypothesis, a single spike identifies the other one.
    is_positive = rates.all(axis=0)
    exclusive_rates, rates = rates[:, ~is_positive].sum(axis=1), rates[:, is_positive]
    # Neurons with equal weights are equivalent to one neuron with the sum of their rates.
    rates = rates[:, rates[0] != rates[1]]
    rates = rates[:, np.argsort(_compute_spike_weights(rates))]
    weights = _compute_spike_weights(rates)
    is_distinct = np.diff(weights, prepend=-np.inf) > RATIO_TOLERANCE * (1 + np.abs(weights))
    merged_rates = np.add.reduceat(rates, np.flatnonzero(is_distinct), axis=1)
    return PoissonPopulation(merged_rates, exclusive_rates)


def _compute_spike_weights(rates: np.ndarray) -> np.ndarray:
    """Return each neuron's weight ln(λ1/λ0), with full precision even if λ1 is close to λ0.

    `rates` has shape (2, neurons), and its rows are λ0 and λ1.
    """
    is_close = np.abs(rates[1] - rates[0]) < rates[0] / 2
    change = np.divide(rates[1] - rates[0], rates[0], out=np.zeros(is_close.size), where=is_close)
    return np.where(is_close, np.log1p(change), np.log(rates[1]) - np.log(rates[0]))


@dataclass(frozen=True, eq=False, repr=False)
class PoissonPopulation(FactorizedPopulation):
    """A population of independent Poisson neurons.

    The first axis of `rates` and of `exclusive_rates` indexes the hypothesis.
    """

    rates: np.ndarray  # (2, neurons), all positive
    exclusive_rates: np.ndarray  # (2,): summed over neurons silent under the other hypothesis

    @cached_property
    def weights(self) -> np.ndarray:
        """The amount that one spike of each neuron adds to the log-likelihood ratio."""
        return _compute_spike_weights(self.rates)

    @cached_property
    def log_rates(self) -> np.ndarray:
        return np.log(self.rates)

    @cached_property
    def zero_spike_ratio(self) -> float:
        """The log-likelihood ratio of a response with no spikes."""
        exclusive = self.exclusive_rates
        return float(np.sum(self.rates[0] - self.rates[1]) + exclusive[0] - exclusive[1])

    @property
    def term_count(self) -> int:
        return self.weights.size

    @cached_property
    def tilt_range(self) -> tuple[float, float]:
        margin = MAX_LOG_RATE_GAIN / np.abs(self.weights).max(initial=1e-100)
        return -margin, 1 + margin

    @cached_property
    def tie_tolerance(self) -> float:
        magnitudes = np.abs(self.weights) * (1 + np.abs(self.log_rates).max(axis=0, initial=0))
        total = magnitudes @ self.rates.max(axis=0) + magnitudes.max(initial=0)
        return float(RATIO_TOLERANCE * (1 + (total + self.exclusive_rates.sum())))

    @property
    def rounding_error(self) -> float:
        return 8 * EPSILON * self.term_count

    def _compute_log_z_for_chunk(self, s: np.ndarray) -> np.ndarray:
        terms = compute_geometric_minus_arithmetic_mean(self.rates.max(axis=0), self.weights, s)
        return terms.sum(axis=1) - np.hstack([1 - s, s]) @ self.exclusive_rates

    def build_tilted_distribution(self, s: float) -> TiltedDistribution:
        return _TiltedPoisson(self, s)

    def replicate_neurons(self, copy_count: int) -> Self:
        return replace(
            self, rates=copy_count * self.rates, exclusive_rates=copy_count * self.exclusive_rates
        )


class _TiltedPoisson(TiltedDistribution):
    def __init__(self, population: PoissonPopulation, s: float) -> None:
        self.log_rates = compute_log_geometric_mean(population.log_rates, s)
        self.rates, self.weights = np.exp(self.log_rates), population.weights
        self.zero_spike_ratio = population.zero_spike_ratio
        self.mean = float(self.rates @ self.weights + self.zero_spike_ratio)
        self.std = float(np.sqrt(self.rates @ self.weights**2))
        self.max_decay = float(2 * np.sqrt(self.rates.sum()))

    def _compute_log_modulus(self, angles: np.ndarray) -> np.ndarray:
        return -2 * np.sin(angles / 2) ** 2 @ self.rates

    def compute_log_characteristic_function(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angles = np.outer(t, self.weights)
        phase = (np.sin(angles) - angles) @ self.rates
        rounding_error = t * (self.rates @ np.abs(self.weights))
        return self._compute_log_modulus(angles) + 1j * phase, rounding_error

    def compute_decay(self, t: np.ndarray) -> np.ndarray:
        return np.sqrt(-2 * self._compute_log_modulus(np.outer(t, self.weights)))

    @property
    def values_per_trial(self) -> int:
        return max(self.rates.size, 1)

    def sample_ratios(self, trial_count: int, rng: np.random.Generator) -> np.ndarray:
        spikes = rng.poisson(self.rates, (trial_count, self.rates.size))
        return spikes @ self.weights + self.zero_spike_ratio

    def enumerate_terms(self, depth: float, budget: OutcomeBudget) -> Iterator[RatioPmf]:
        yield RatioPmf(np.array([self.zero_spike_ratio]), np.zeros(1))
        bounds = bound_counts(self.log_rates, depth)
        for log_rate, weight, low, high in zip(self.log_rates, self.weights, *bounds, strict=True):
            budget.reserve_outcomes(high - low + 1)
            spikes = np.arange(low, high + 1)
            rate = np.exp(log_rate)
            log_mass = spikes * log_rate - rate - gammaln(spikes + 1)
            rounding_error = 4 * EPSILON * (high + 1) * (1 + abs(log_rate)) if rate > 1 else 0.0
            yield RatioPmf(spikes * weight, log_mass, rounding_error)
