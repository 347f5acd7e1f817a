"""The decision problem of one arm, which is the input of every solver.

For a response u, write a = π0 P(u|H0) and b = π1 P(u|H1). The *evidence* is the posterior log odds
ln(b/a). The arm decides H1 if the evidence is positive, and at random if the evidence is zero.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from stereodev.detection.checks import check_count, check_distributions, check_number
from stereodev.detection.logspace import compute_log, compute_log_sum
from stereodev.detection.populations.base import RATIO_TOLERANCE, FactorizedPopulation
from stereodev.detection.populations.discrete import DiscretePopulation
from stereodev.detection.populations.groups import SensorGroup


class ErrorRates(NamedTuple):
    """The log error rates that one method returns, with their error bounds.

    `rel_error` and `split_error` are defined as in `ErrorProbability`, but don't yet include
    `Arm.rounding_error`.
    """

    log_false_alarm: float
    log_miss: float
    rel_error: float = 0.0
    split_error: float = 0.0


@dataclass(frozen=True)
class Arm:
    """A binary decision problem, defined by a `population` and the prior probability of H1."""

    population: FactorizedPopulation
    prior1: float

    @classmethod
    def from_pmfs(
        cls, p0: ArrayLike, p1: ArrayLike, n: int = 1, prior1: float = 0.5, log: bool = False
    ) -> Self:
        """Validate the arguments and build an arm of `n` identical sensors.

        If `log` is true, `p0` and `p1` are log probabilities.
        """
        group = SensorGroup.from_log_pmfs(*check_distributions(p0, p1, log), check_count("n", n))
        return cls(DiscretePopulation((group,)), check_number("prior1", prior1, 0, 1))

    @property
    def has_identical_sensors(self) -> bool:
        """Whether the population consists of a single group of identical discrete sensors."""
        return isinstance(self.population, DiscretePopulation) and len(self.population.groups) == 1

    @property
    def sensors(self) -> SensorGroup:
        """The population's single `SensorGroup`. `has_identical_sensors` must be true."""
        assert isinstance(self.population, DiscretePopulation)
        (group,) = self.population.groups
        return group

    @cached_property
    def log_priors(self) -> tuple[float, float]:
        with np.errstate(divide="ignore"):
            return float(np.log1p(-self.prior1)), float(compute_log(self.prior1))

    @property
    def threshold(self) -> float:
        """The decision threshold ln(π0/π1) on the log-likelihood ratio.

        The evidence equals the log-likelihood ratio minus this threshold.
        """
        return self.log_priors[0] - self.log_priors[1]

    @property
    def has_zero_error(self) -> bool:
        """Whether the error probability is exactly zero.

        This is the case if `prior1` is 0 or 1, or if the response distributions are disjoint.
        """
        return self.population.is_disjoint or self.prior1 in (0, 1)

    @cached_property
    def tie_tolerance(self) -> float:
        """The absolute evidence up to which an outcome counts as a tie.

        The tolerance is a bound on the rounding error of the log joint probabilities ln a and ln b.
        """
        return self.population.tie_tolerance + RATIO_TOLERANCE * abs(self.threshold)

    @cached_property
    def rounding_error(self) -> float:
        """A bound on the relative rounding error of any sum over outcomes."""
        return (
            0.0 if self.has_zero_error else 2 * self.tie_tolerance + self.population.rounding_error
        )

    def compute_log_error(self, rates: ErrorRates) -> float:
        """Return the log error probability ln(π0 P(false alarm) + π1 P(miss)) for `rates`."""
        return compute_log_sum(np.add(self.log_priors, (rates.log_false_alarm, rates.log_miss)))

    def compute_log_chernoff_bound(self, s: ArrayLike) -> np.ndarray:
        """Return the log Chernoff bound ln B(s) = ln Σ a^(1−s) b^s at each tilt in `s`.

        B(s) is an upper bound on the error probability for s from 0 to 1.
        """
        s = np.asarray(s)
        log_z = self.population.compute_log_z(s)
        return (1 - s) * self.log_priors[0] + s * self.log_priors[1] + log_z

    @cached_property
    def optimal_tilt(self) -> float:
        """The tilt s in [0, 1] that minimises the Chernoff bound B(s)."""
        return self.population.find_saddlepoint(self.threshold, 0.0, 1.0)
