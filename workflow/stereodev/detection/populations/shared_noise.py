"""Identical sensors whose noise has a component that is common to all of them.

A sensor measures mean + σ (√ρ z + √(1 − ρ) ε), where the arm doesn't observe z. Given the *latent
grey level* mean + σ √ρ z, the sensors are independent. A trapezoid rule over the latent grey level
represents each hypothesis as a mixture of independent populations, with one component per node.
"""

from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.limits import UnprovenError
from stereodev.detection.logspace import EPSILON
from stereodev.detection.populations.base import (
    FactorizedPopulation,
    Population,
    apply_function_in_chunks,
)
from stereodev.detection.populations.discrete import DiscretePopulation
from stereodev.detection.populations.gaussian import build_linear_population
from stereodev.detection.populations.groups import SensorGroup, expand_ranges
from stereodev.detection.sensors import (
    Sensor,
    compute_log_channel_matrix,
    compute_received_log_pmfs,
)
from stereodev.errors import InputError

# The step is in units of the narrowest possible peak of an integrand. The relative error of the
# trapezoid rule is then 2 exp(−2π²/0.64).
QUADRATURE_STEP, QUADRATURE_ERROR = 0.8, 2e-13
MAX_MIXTURE_SIZE = 4_000_000  # components × levels
MAX_LIKELIHOOD_TERMS = 100_000_000  # type classes × components, which takes about a second
MAX_COUNT_TABLE_SIZE = 8_000_000  # type classes × levels
LOG_ZERO = -1e250  # A finite substitute for ln 0, so that its product with a count of 0 is 0.


def shared_noise_population(sensor: Sensor, n: int, correlation: float) -> SharedNoisePopulation:
    """Create a population of identical sensors with correlated measurement noise.

    Each sensor measures mean + σ (√ρ z + √(1 − ρ) ε), where z is common to all sensors and is not
    observed, and ε is independent. Both are standard normal.

    Parameters
    ----------
    sensor : Sensor
        The means, the total noise σ, the quantiser and the channel of each sensor.
    n : int
        The number of sensors, from 1 to 100,000,000.
    correlation : float
        The correlation ρ between the measurements of any two sensors, from 0 to 1.

    Returns
    -------
    Population
        The population, for `population_error` and the related functions.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.

    Examples
    --------
    >>> import math
    >>> from stereodev.detection import Sensor, error_floor, shared_noise_population
    >>> population = shared_noise_population(Sensor(thresholds=[0.5]), n=10, correlation=0.1)
    >>> round(math.exp(error_floor(population)), 4)
    0.0569
    """
    if not isinstance(sensor, Sensor):
        raise InputError(f"sensor must be a Sensor, got {sensor!r}")
    return SharedNoisePopulation(
        sensor, check_count("n", n), check_number("correlation", correlation, 0, 1)
    )


class Mixture(NamedTuple):
    """A mixture of independent-sensor populations, with one component per quadrature node.

    The components are in ascending order of the latent grey level.
    """

    log_weights: np.ndarray  # (2, components): ln P(component | H0) and ln P(component | H1)
    log_pmfs: np.ndarray  # (components, levels): ln P(level | component) of one sensor

    def compute_log_likelihoods(self, counts: np.ndarray) -> np.ndarray:
        """Return the log-likelihood under H0 and H1 of one message sequence from each type class.

        `counts` holds the number of sensors at each level, with shape (classes, levels). The result
        has shape (classes, 2).
        """

        def compute_chunk_log_likelihoods(counts: np.ndarray) -> np.ndarray:
            log_conditionals = counts @ self.log_pmfs.T
            log_likelihoods = np.empty((len(counts), 2))
            for hypothesis, log_weights in enumerate(self.log_weights):
                terms = log_conditionals + log_weights
                maxima = terms.max(axis=1, keepdims=True)
                # Clip negligible terms, because exp is slow for arguments that underflow.
                terms = np.exp(np.maximum(terms - maxima, -80, out=terms), out=terms)
                log_likelihoods[:, hypothesis] = maxima[:, 0] + np.log(terms.sum(axis=1))
            return log_likelihoods

        return apply_function_in_chunks(compute_chunk_log_likelihoods, counts, len(self.log_pmfs))


@dataclass(frozen=True)
class SharedNoisePopulation(Population):
    """A population of `n` copies of `sensor` whose noise has the pairwise `correlation`."""

    sensor: Sensor
    n: int
    correlation: float

    @property
    def limit(self) -> Population | None:
        """The limiting population as `n` goes to infinity, or None if `correlation` is 0.

        The limiting population observes the latent grey level without noise. If `correlation` is 1,
        it observes only the quantised latent grey level.
        """
        if self.correlation == 0:
            return None
        if self.sensor.flip == 0.5:
            return build_linear_population(0.0)
        if self.correlation == 1 and self.sensor.thresholds is not None:
            return _build_independent_population(Sensor(**vars(self.sensor) | {"flip": 0.0}), 1)
        return build_linear_population(self._compute_d_prime(np.inf))

    @property
    def is_mixture(self) -> bool:
        """Whether the population must be represented by a `Mixture`.

        The value is false if the population reduces to independent sensors or to one Gaussian.
        """
        sensor = self.sensor
        if sensor.thresholds is None or self.correlation == 0 or self.n == 1 or sensor.flip == 0.5:
            return False
        return self.correlation < 1 or sensor.flip not in (0, 1)

    def replace_sensor_count(self, n: int) -> SharedNoisePopulation:
        return replace(self, n=n)

    def is_enumerable(self, prior1: float) -> bool:
        """Return whether `to_factorized_population` can enumerate all type classes.

        The enumeration is limited by `MAX_COUNT_TABLE_SIZE` and `MAX_LIKELIHOOD_TERMS`.
        """
        if not self.is_mixture:
            return True
        level_count = self.sensor.levels
        class_count = comb(self.n + level_count - 1, level_count - 1)
        component_count = len(self.build_mixture(prior1).log_pmfs)
        return (
            class_count * level_count <= MAX_COUNT_TABLE_SIZE
            and class_count * component_count <= MAX_LIKELIHOOD_TERMS
        )

    def to_factorized_population(self, prior1: float) -> FactorizedPopulation:
        """Return an equivalent `FactorizedPopulation`.

        A mixture is converted to a single sensor that has one level per type class.
        """
        if self.sensor.thresholds is None:
            return build_linear_population(self._compute_d_prime(self.n))
        if not self.is_mixture:
            sensor_count = self.n if self.correlation == 0 else 1
            return _build_independent_population(self.sensor, sensor_count)
        if not self.is_enumerable(prior1):
            raise UnprovenError(
                f"n = {self.n:,} sensors of {self.sensor.levels} levels with shared noise have too "
                "many outcomes to enumerate. Only their error probability can be "
                "proven or simulated"
            )
        counts, log_multinomials = _enumerate_type_classes(self.n, self.sensor.levels)
        log_p = self.build_mixture(prior1).compute_log_likelihoods(counts).T
        log_p = np.where(log_p < LOG_ZERO / 2, -np.inf, log_p + log_multinomials)
        rounding_error = 16 * EPSILON * self.n * np.log(self.n + 1)
        group = SensorGroup.from_log_pmfs(log_p[0], log_p[1], 1)
        return DiscretePopulation((group,), QUADRATURE_ERROR + rounding_error)

    def build_mixture(self, prior1: float) -> Mixture:
        """Build a `Mixture` by discretising the latent grey level on a uniform grid.

        The further `prior1` is from 0.5, the wider the range that the grid covers.
        """
        sensor, level_count = self.sensor, self.sensor.levels
        if self.correlation == 1:  # All sensors send the same level, and only the channel varies.
            log_sent = Sensor(**vars(sensor) | {"flip": 0.0}).log_pmfs()
            return Mixture(log_sent, compute_log_channel_matrix(level_count, sensor.flip))
        shared_std, private_std = np.sqrt([self.correlation, 1 - self.correlation])
        # Nodes are in units of σ from the midpoint, which preserves any symmetry of the sensor.
        offset = (sensor.means[1] - sensor.means[0]) / sensor.sigma / 2
        step = QUADRATURE_STEP * shared_std / np.sqrt(1 + self.n * (shared_std / private_std) ** 2)
        # The mass beyond `radius` is negligible even relative to the error of unquantised sensors.
        min_prior = max(min(prior1, 1 - prior1), 1e-300)
        d_prime = self._compute_d_prime(self.n)
        radius = shared_std * np.sqrt(d_prime**2 / 2 - 4 * np.log(min_prior) + 160)
        first, last = np.array([max(abs(offset) - radius, 0), abs(offset) + radius]) / step
        if 2 * (last - first) * level_count > MAX_MIXTURE_SIZE or last > 1e15:
            raise UnprovenError(
                f"correlation = {self.correlation!r} is too close to 0 or 1 to integrate over the "
                f"shared noise of n = {self.n:,} sensors"
            )
        positive_nodes = (np.arange(np.floor(first), np.ceil(last)) + 0.5) * step
        nodes = np.append(-positive_nodes[::-1], positive_nodes)
        log_weights = -(((nodes - np.array([[-offset], [offset]])) / shared_std) ** 2) / 2
        log_weights -= logsumexp(log_weights, axis=1, keepdims=True)
        log_pmfs = self.compute_conditional_log_pmfs(np.mean(sensor.means) + sensor.sigma * nodes)
        return Mixture(log_weights, np.maximum(log_pmfs, LOG_ZERO))

    def compute_conditional_log_pmfs(self, grey_levels: np.ndarray) -> np.ndarray:
        """Return one sensor's log probabilities given each latent grey level in `grey_levels`.

        The result has shape (len(grey_levels), levels).
        """
        sensor = self.sensor
        log_channel = compute_log_channel_matrix(sensor.levels, sensor.flip)
        private_std = sensor.sigma * np.sqrt(max(1 - self.correlation, 1e-100))

        def compute_chunk_log_pmfs(chunk: np.ndarray) -> np.ndarray:
            edges, widths = sensor.standardize_thresholds(chunk, private_std)
            return compute_received_log_pmfs(edges, widths, log_channel)

        return apply_function_in_chunks(compute_chunk_log_pmfs, grey_levels, log_channel.size)

    def _compute_d_prime(self, n: float) -> float:
        """Return the sensitivity d′ of the mean of `n` unquantised sensors."""
        variance = self.correlation + (1 - self.correlation) / n
        return float(np.ptp(self.sensor.means) / self.sensor.sigma / np.sqrt(variance))


def _build_independent_population(sensor: Sensor, n: int) -> DiscretePopulation:
    log_p0, log_p1 = sensor.log_pmfs()
    return DiscretePopulation((SensorGroup.from_log_pmfs(log_p0, log_p1, n),))


def _enumerate_type_classes(n: int, level_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the type classes of `n` sensors and their log multinomial coefficients.

    The type classes are an array of shape (classes, level_count) whose rows each sum to `n`.
    """
    counts, remaining = np.zeros((1, 0)), np.array([n])
    for _ in range(level_count - 1):
        parent, count = expand_ranges(np.zeros_like(remaining), remaining)
        counts, remaining = np.column_stack([counts[parent], count]), remaining[parent] - count
    counts = np.column_stack([counts, remaining])
    return counts, gammaln(n + 1) - gammaln(counts + 1).sum(axis=1)
