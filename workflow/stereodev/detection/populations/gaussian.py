"""Populations with Gaussian responses, whose covariance may differ between the hypotheses.

A change of basis makes the dimensions independent, each N(0, 1) under H0 and N(shift, variance)
under H1. The log-likelihood ratio is then a sum of independent quadratic terms.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr

from stereodev.detection.checks import check_neuron_values, check_same_shape
from stereodev.detection.labels import align_arguments
from stereodev.detection.logspace import EPSILON, LOG_HALF
from stereodev.detection.populations.base import (
    FactorizedPopulation,
    Population,
    TiltedDistribution,
)
from stereodev.detection.populations.covariances import (
    MAX_MAGNITUDE,
    check_covariance,
    diagonalize_covariances,
)


def gaussian_population(
    mean0: ArrayLike, mean1: ArrayLike, cov0: ArrayLike, cov1: ArrayLike | None = None
) -> GaussianPopulation:
    """Create a population of neurons with jointly Gaussian responses.

    Arguments that are pandas objects are matched by label, on both axes of a covariance.

    Parameters
    ----------
    mean0, mean1 : array_like of shape (neurons,)
        The mean responses under H0 and H1, in any unit.
    cov0 : array_like of shape (neurons, neurons) or (neurons,)
        The covariance under H0, in the square of that unit. It may be singular. A vector holds
        the variances of independent neurons. A non-diagonal matrix has at most 5,000 neurons.
    cov1 : array_like of shape (neurons, neurons) or (neurons,), optional
        The covariance under H1. The default is `cov0`.

    Returns
    -------
    Population
        The population, for `population_error` and the related functions.

    Raises
    ------
    ValueError
        If a value is out of range, if the shapes or labels of the arguments differ, or if a
        covariance is not symmetric and positive semi-definite.

    Examples
    --------
    >>> import math
    >>> from stereodev.detection import gaussian_population, population_error
    >>> population = gaussian_population([0, 0], [1, 1], [[1, 0.5], [0.5, 1]])
    >>> round(math.exp(population_error(population).log_error), 4)
    0.2819
    """
    mean0, mean1, cov0, cov1 = align_arguments(mean0=mean0, mean1=mean1, cov0=cov0, cov1=cov1)
    mean0 = check_neuron_values("mean0", mean0, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    mean1 = check_neuron_values("mean1", mean1, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    check_same_shape(mean0=mean0, mean1=mean1)
    cov0 = check_covariance("cov0", cov0, mean0.size)
    cov1 = cov0 if cov1 is None else check_covariance("cov1", cov1, mean0.size)
    dimensions = diagonalize_covariances(mean1 - mean0, cov0, cov1)
    if dimensions is None:
        return build_linear_population(np.inf)
    shifts, variances, relative_error = dimensions
    # All dimensions that differ only in their means are equivalent to one dimension.
    has_unit_variance = np.abs(variances - 1) <= relative_error
    return GaussianPopulation(
        np.append(np.linalg.norm(shifts[has_unit_variance]), shifts[~has_unit_variance]),
        np.append(1.0, variances[~has_unit_variance]),
        relative_error * (shifts.size + 2 * np.sum(shifts**2 / (1 + variances))),
    )


def build_linear_population(d_prime: float, limit: Population | None = None) -> GaussianPopulation:
    """Build a one-dimensional population that is N(0, 1) under H0 and N(`d_prime`, 1) under H1.

    The result represents any population whose optimal linear readout is Gaussian with the
    sensitivity `d_prime`. `limit` is the limiting population for infinitely many neurons.
    """
    return GaussianPopulation(np.array([d_prime]), np.ones(1), limit_population=limit)


@dataclass(frozen=True, eq=False, repr=False)
class GaussianPopulation(FactorizedPopulation):
    """A population of independent Gaussian dimensions, replicated `copy_count` times.

    Dimension i is N(0, 1) under H0 and N(`shifts[i]`, `variances[i]`) under H1.
    """

    shifts: np.ndarray  # (dimensions,)
    variances: np.ndarray  # (dimensions,)
    basis_error: float = 0.0  # A bound on the error in ln Pe due to rounding in the basis change.
    copy_count: int = 1
    limit_population: Population | None = None

    @property
    def limit(self) -> Population | None:
        return self.limit_population

    @property
    def term_count(self) -> int:
        return self.shifts.size

    @property
    def is_linear(self) -> bool:
        """Whether both covariances are equal, which makes the log-likelihood ratio linear.

        A linear log-likelihood ratio has a Gaussian distribution.
        """
        return bool((self.variances == 1).all())

    @cached_property
    def is_disjoint(self) -> bool:
        return bool(np.isinf(self.shifts).any())

    @cached_property
    def log_variances(self) -> np.ndarray:
        return np.log(self.variances)

    @cached_property
    def tilt_range(self) -> tuple[float, float]:
        """The interval of tilts s on which Z(s) is finite.

        Within this interval, s + (1 − s) × variance is positive for every dimension.
        """
        min_variance, max_variance = self.variances.min(), self.variances.max()
        below = min_variance / (1 - min_variance) if min_variance < 1 else np.inf
        above = 1 / (max_variance - 1) if max_variance > 1 else np.inf
        return -0.99 * below, 1 + 0.99 * above if above > 1e-12 else 1.0

    @property
    def tie_tolerance(self) -> float:
        return 0.0

    @cached_property
    def rounding_error(self) -> float:
        magnitudes = 1 + np.abs(self.log_variances) + self.shifts**2 / (1 + self.variances)
        return float(self.copy_count * (self.basis_error + 32 * EPSILON * magnitudes.sum()))

    def _compute_log_z_for_chunk(self, s: np.ndarray) -> np.ndarray:
        mixed, excess = s + (1 - s) * self.variances, self.variances - 1
        is_near_one = np.abs(mixed - 1) < 0.5
        log_mixed = np.log1p((1 - s) * excess, where=is_near_one, out=np.log(mixed))
        terms = (1 - s) * self.log_variances - log_mixed - s * (1 - s) * self.shifts**2 / mixed
        return self.copy_count * terms.sum(axis=1) / 2

    def build_tilted_distribution(self, s: float) -> TiltedDistribution:
        return _TiltedGaussian(self, s)

    def replicate_neurons(self, copy_count: int) -> Self:
        return replace(self, copy_count=copy_count * self.copy_count, limit_population=None)

    def compute_log_linear_rates(self, threshold: float) -> np.ndarray:
        """Return ln P(false alarm) and ln P(miss) at `threshold`. `is_linear` must be true."""
        d_prime = np.sqrt(self.copy_count) * np.linalg.norm(self.shifts)
        if d_prime == 0 and threshold == 0:
            return np.full(2, LOG_HALF)
        with np.errstate(divide="ignore", over="ignore"):
            return log_ndtr(np.array([-threshold, threshold]) / d_prime - d_prime / 2)


class _TiltedGaussian(TiltedDistribution):
    """The tilted distribution of the log-likelihood ratio of a `GaussianPopulation`.

    The ratio equals `mean` plus one term a (ξ² − 1) + b ξ per dimension, where ξ is standard
    normal.
    """

    def __init__(self, population: GaussianPopulation, s: float) -> None:
        variances, self.copy_count = population.variances, population.copy_count
        mixed = s + (1 - s) * variances
        slopes = (population.shifts / mixed) ** 2
        self.a, self.b_squared = (variances - 1) / (2 * mixed), slopes * (variances / mixed)
        centres = (slopes * (s**2 - (1 - s) ** 2 * variances) - population.log_variances) / 2
        self.mean = float(self.copy_count * np.sum(centres + self.a))
        self.std = float(np.sqrt(self.copy_count * np.sum(2 * self.a**2 + self.b_squared)))

    def _compute_characteristic_function_terms(
        self, t: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return x = 2at, the damping b²t² / (2 (1 + x²)) and the log modulus ln |Φ(t)|.

        x and the damping have shape (points, dimensions), and the log modulus has shape (points,).
        """
        x = np.outer(t, 2 * self.a)
        damping = np.outer(t**2 / 2, self.b_squared) / (1 + x**2)
        return x, damping, -self.copy_count * (np.log1p(x**2) / 4 + damping).sum(axis=1)

    def compute_log_characteristic_function(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, damping, log_modulus = self._compute_characteristic_function_terms(t)
        phase = self.copy_count * ((np.arctan(x) - x) / 2 - damping * x).sum(axis=1)
        rounding_error = self.copy_count * (np.abs(x) * (1 + damping)).sum(axis=1) - log_modulus
        return log_modulus + 1j * phase, rounding_error

    def compute_decay(self, t: np.ndarray) -> np.ndarray:
        return np.sqrt(-2 * self._compute_characteristic_function_terms(t)[2])

    def compute_min_decay(self, t: np.ndarray, radius: float) -> np.ndarray:
        return self.compute_decay(np.maximum(t - radius, 0))  # |Φ| is decreasing for t > 0.

    @property
    def values_per_trial(self) -> int:
        return self.a.size

    def sample_ratios(self, trial_count: int, rng: np.random.Generator) -> np.ndarray:
        # Over the copies, Σ ξ is normal, and Σ ξ² adds an independent χ² to its scaled square.
        normal = rng.standard_normal((trial_count, self.a.size))
        squares = normal**2 + 2 * rng.standard_gamma((self.copy_count - 1) / 2, normal.shape)
        linear = normal @ np.sqrt(self.copy_count * self.b_squared)
        return self.mean + (squares - self.copy_count) @ self.a + linear
