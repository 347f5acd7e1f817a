"""The abstract population classes, defined through the log-likelihood ratio of the response.

For a response u, write p0 = P(u|H0) and p1 = P(u|H1). In this package, *ratio* always means the
log-likelihood ratio ln(p1/p0). Every property of the decision follows from Z(s) = Σ p0^(1−s) p1^s,
whose argument s is the *tilt*. A response that is possible under only one hypothesis contributes
to neither the error probability nor the equivocation, so the sum excludes it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from stereodev.detection.limits import BudgetExceededError, OutcomeBudget
from stereodev.detection.logspace import EPSILON

# Two ratios count as equal within this tolerance, relative to their log probabilities.
RATIO_TOLERANCE = 16 * EPSILON
MAX_CHUNK_ELEMENTS = 200_000  # The maximum value of point count × term count in one chunk.


@dataclass(frozen=True)
class Chernoff:
    """The Chernoff distance between two distributions p0 and p1.

    Attributes
    ----------
    distance : float
        The distance C = −min ln Z(s) in nats, where Z(s) = Σ p0^(1−s) p1^s and s is from 0 to 1.
        It is infinite for disjoint distributions.
    alpha : float
        The s that minimises Z.
    """

    distance: float
    alpha: float


class RatioPmf(NamedTuple):
    """The probability mass function of one independent term of the log-likelihood ratio.

    `ratio` holds the values of the term, and `log_mass` holds their log probabilities. Values with
    negligible probability are omitted.
    """

    ratio: np.ndarray  # (values,)
    log_mass: np.ndarray  # (values,)
    error_bound: float = 0.0  # Applies to both arrays, on top of the population's rounding error.


class TiltedDistribution(ABC):
    """The distribution of the log-likelihood ratio under the exponential tilt s.

    Under this tilt, a response has the probability p0^(1−s) p1^s / Z(s).
    """

    mean: float
    std: float
    max_decay: float = np.inf  # An upper bound on `compute_decay`.

    @abstractmethod
    def compute_log_characteristic_function(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log characteristic function ln Φ(t) and a bound on its rounding error.

        Φ(t) is E[exp(it (ratio − mean))]. The error bound is in units of the machine epsilon.
        """

    @abstractmethod
    def compute_decay(self, t: np.ndarray) -> np.ndarray:
        """Return a decay function D(t) that bounds the characteristic function Φ(t).

        D satisfies |Φ(t)| ≤ exp(−D(t)²/2), and has the Lipschitz constant `std`.
        """

    def compute_min_decay(self, t: np.ndarray, radius: float) -> np.ndarray:
        """Return a lower bound on `compute_decay` over the interval `t` ± `radius`."""
        return self.compute_decay(t) - self.std * radius

    @property
    @abstractmethod
    def values_per_trial(self) -> int:
        """The number of array elements that `sample_ratios` allocates per trial."""

    @abstractmethod
    def sample_ratios(self, trial_count: int, rng: np.random.Generator) -> np.ndarray:
        """Sample one log-likelihood ratio per trial, as an array of shape (trial_count,)."""

    def enumerate_terms(self, depth: float, budget: OutcomeBudget) -> Iterator[RatioPmf]:
        """Yield the distribution of each independent term of the log-likelihood ratio.

        Tails with a probability below exp(−`depth`) are omitted.
        """
        raise BudgetExceededError  # A continuous ratio can't be enumerated.


class Population(ABC):
    """Neurons or sensors that respond to one of two stimuli, H0 and H1.

    This is the abstract type that `population_error` and the related functions accept. Create an
    instance with `discrete_population`, `poisson_population`, `gaussian_population`,
    `shared_noise_population`, `recorded_population` or a method of `Tuning`.
    """

    @abstractmethod
    def to_factorized_population(self, prior1: float) -> FactorizedPopulation:
        """Convert the population to the representation that the solvers take.

        Parameters
        ----------
        prior1 : float
            The prior probability of H1, which determines the required accuracy.

        Returns
        -------
        Population
            An equivalent population whose log-likelihood ratio is a sum of independent terms.
        """

    @property
    def limit(self) -> Population | None:
        """The limiting population as the neuron count goes to infinity.

        The value is None unless shared noise causes an error floor.
        """
        return None


class FactorizedPopulation(Population):
    """A population whose log-likelihood ratio is a sum of independent terms."""

    @property
    @abstractmethod
    def term_count(self) -> int:
        """The number of terms that are summed to evaluate Z(s) at one tilt s."""

    @property
    @abstractmethod
    def tie_tolerance(self) -> float:
        """A bound on the absolute rounding error of the log-likelihood ratio."""

    @property
    @abstractmethod
    def rounding_error(self) -> float:
        """A bound on the relative rounding error of any sum over responses."""

    @abstractmethod
    def _compute_log_z_for_chunk(self, s: np.ndarray) -> np.ndarray:
        """Return ln Z(s), of shape (points,), for the tilts `s`, of shape (points, 1).

        Every tilt must be within `tilt_range`.
        """

    @abstractmethod
    def build_tilted_distribution(self, s: float) -> TiltedDistribution:
        """Return the distribution of the log-likelihood ratio under the exponential tilt `s`."""

    @abstractmethod
    def replicate_neurons(self, copy_count: int) -> Self:
        """Return a population that consists of `copy_count` independent copies of `self`."""

    @property
    def is_disjoint(self) -> bool:
        """Whether the response distributions under H0 and H1 have disjoint supports."""
        return False

    @property
    def tilt_range(self) -> tuple[float, float]:
        """The interval of tilts s on which Z(s) can be computed, which always includes [0, 1]."""
        return -np.inf, np.inf

    def to_factorized_population(self, prior1: float) -> FactorizedPopulation:
        return self

    def compute_log_z(self, s: ArrayLike) -> np.ndarray:
        """Return ln Z(s) for each element of `s`, or infinity for a tilt outside `tilt_range`."""
        s = np.asarray(s, dtype=float)
        low, high = self.tilt_range
        points = np.clip(s, low, high).reshape(-1, 1)
        log_z = apply_function_in_chunks(self._compute_log_z_for_chunk, points, self.term_count)
        return np.where((low <= s) & (s <= high), log_z.reshape(s.shape), np.inf)

    def find_saddlepoint(self, target_mean: float, low: float, high: float) -> float:
        """Return the tilt at which the mean log-likelihood ratio equals `target_mean`.

        The result is clipped to the interval [`low`, `high`].
        """

        @cache  # The root finder evaluates the ends of the interval again.
        def compute_residual(s: float) -> float:
            return self.build_tilted_distribution(s).mean - target_mean

        # Most saddlepoints are between 0 and 1, and that interval saves many iterations.
        if compute_residual(0.0) >= 0:
            low, high = max(low, self.tilt_range[0]), 0.0
            if compute_residual(low) >= 0:
                return low
        elif compute_residual(1.0) <= 0:
            low, high = 1.0, min(high, self.tilt_range[1])
            if compute_residual(high) <= 0:
                return high
        else:
            low, high = 0.0, 1.0
        return brentq(compute_residual, low, high, xtol=1e-15, maxiter=1000)

    def compute_chernoff_distance(self) -> Chernoff:
        """Return the Chernoff distance of the entire population."""
        if self.is_disjoint:
            return Chernoff(np.inf, 0.5)
        alpha = self.find_saddlepoint(0.0, 0.0, 1.0)
        return Chernoff(max(0.0, -float(self.compute_log_z(alpha))), alpha)


def apply_function_in_chunks(
    function: Callable[[np.ndarray], np.ndarray], points: np.ndarray, term_count: int
) -> np.ndarray:
    """Apply `function` to `points` in chunks to limit memory use, and concatenate the results."""
    return np.concatenate(
        [function(chunk) for chunk in split_points_into_chunks(points, term_count)]
    )


def split_points_into_chunks(points: np.ndarray, term_count: int) -> list[np.ndarray]:
    """Split `points` into chunks of at most `MAX_CHUNK_ELEMENTS // term_count` points each."""
    size = max(1, MAX_CHUNK_ELEMENTS // max(term_count, 1))
    return [points[start : start + size] for start in range(0, max(len(points), 1), size)]


def compute_geometric_minus_arithmetic_mean(
    larger: np.ndarray, ratio: np.ndarray, s: np.ndarray | float
) -> np.ndarray:
    """Return the weighted geometric mean of p0 and p1 minus their weighted arithmetic mean.

    The result is p0^(1−s) p1^s − (1−s) p0 − s p1, and keeps full precision if `ratio` is small.
    `larger` is max(p0, p1), and `ratio` is ln(p1/p0).
    """
    weight = np.where(ratio > 0, 1 - s, s)  # The weight of min(p0, p1).
    return larger * (np.expm1(-weight * np.abs(ratio)) - weight * np.expm1(-np.abs(ratio)))
