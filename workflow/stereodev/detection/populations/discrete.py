"""Independent sensors with finitely many levels, in groups of identical sensors."""

import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log1p

from stereodev.detection.checks import check_count, check_distributions
from stereodev.detection.limits import OutcomeBudget
from stereodev.detection.logspace import EPSILON
from stereodev.detection.populations.base import (
    RATIO_TOLERANCE,
    Chernoff,
    FactorizedPopulation,
    RatioPmf,
    TiltedDistribution,
    compute_geometric_minus_arithmetic_mean,
)
from stereodev.detection.populations.groups import (
    ClassEnumerator,
    PartialClasses,
    SensorGroup,
    compute_log_geometric_mean,
)
from stereodev.errors import InputError

MAX_TERMS = 1_000_000  # The maximum number of levels, summed over the groups.
SMALL_DISTANCE = 1e-4  # Below this Chernoff distance per sensor, ln Z starts to lose precision.


def discrete_population(
    groups: Iterable[tuple[ArrayLike, ArrayLike, int]], *, log: bool = False
) -> DiscretePopulation:
    """Create a population of independent discrete sensors of several kinds.

    Parameters
    ----------
    groups : iterable of tuple
        One `(p0, p1, count)` per kind of sensor. `p0` and `p1`, of shape (levels,), are the
        distributions of a sensor's level under H0 and H1, and `count` is the number of such
        sensors. The groups may have at most 1,000,000 levels in total.
    log : bool, default False
        Whether each `p0` and `p1` holds natural logarithms of probabilities.

    Returns
    -------
    Population
        The population, for `population_error` and the related functions.

    Raises
    ------
    ValueError
        If a group is invalid, or if the groups contain no sensor.

    Examples
    --------
    >>> from stereodev.detection import discrete_population, population_error
    >>> groups = [([0.7, 0.3], [0.4, 0.6], 5), ([0.9, 0.1], [0.6, 0.4], 7)]
    >>> round(population_error(discrete_population(groups)).log_error, 4)
    -2.1581
    """
    if not isinstance(groups, Iterable):
        raise InputError(f"groups must be a list of (p0, p1, count), got {groups!r}")
    merged_groups: dict[bytes, SensorGroup] = {}
    term_count = 0
    for index, entry in enumerate(groups):
        try:
            p0, p1, count = entry
        except TypeError, ValueError:
            raise InputError(
                f"groups[{index}] must be (p0, p1, count), got {reprlib.repr(entry)}"
            ) from None
        try:
            group = SensorGroup.from_log_pmfs(
                *check_distributions(p0, p1, log), check_count("count", count, 0)
            )
        except InputError as error:
            raise InputError(f"groups[{index}]: {error}") from None
        if (term_count := term_count + group.level_count) > MAX_TERMS:
            raise InputError(
                f"groups must have at most {MAX_TERMS:,} levels in total, got {term_count:,} "
                f"up to groups[{index}]"
            )
        key = group.log_p0.tobytes() + group.log_p1.tobytes()
        if group.n:
            previous_count = merged_groups[key].n if key in merged_groups else 0
            merged_groups[key] = group._replace(n=group.n + previous_count)
    if not merged_groups:
        raise InputError("groups must contain at least one sensor, got 0")
    return DiscretePopulation(tuple(merged_groups.values()))


@dataclass(frozen=True, eq=False, repr=False)
class DiscretePopulation(FactorizedPopulation):
    """A population of independent discrete sensors, organised in groups of identical sensors.

    An array with one element per level concatenates the levels of all `groups`.
    """

    groups: tuple[SensorGroup, ...]
    log_pmf_error: float = 0.0  # A bound on the numerical error of each log probability.

    @cached_property
    def log_pmfs(self) -> np.ndarray:
        return np.hstack([(group.log_p0, group.log_p1) for group in self.groups])

    @cached_property
    def ratios(self) -> np.ndarray:
        return self.log_pmfs[1] - self.log_pmfs[0]

    @cached_property
    def sensor_counts(self) -> np.ndarray:
        return np.array([group.n for group in self.groups], dtype=float)

    @cached_property
    def group_indices(self) -> np.ndarray:
        """The index of the group of each level."""
        return np.repeat(np.arange(len(self.groups)), [group.level_count for group in self.groups])

    @cached_property
    def group_offsets(self) -> np.ndarray:
        """The index of the first level of each group."""
        return np.searchsorted(self.group_indices, np.arange(len(self.groups)))

    def reduce_groups(self, values: np.ndarray, ufunc: np.ufunc = np.add) -> np.ndarray:
        """Reduce `values` over the levels of each group with `ufunc`.

        `values` has shape (..., levels), and the result has shape (..., groups).
        """
        return ufunc.reduceat(values, self.group_offsets, axis=-1)

    @property
    def term_count(self) -> int:
        return self.ratios.size

    @cached_property
    def is_disjoint(self) -> bool:
        return any(group.level_count == 0 for group in self.groups)

    @cached_property
    def tie_tolerance(self) -> float:
        if self.is_disjoint:
            return 0.0
        magnitudes = self.reduce_groups(1 - self.log_pmfs.sum(axis=0), np.maximum)
        return float(self.sensor_counts @ (RATIO_TOLERANCE * magnitudes + 2 * self.log_pmf_error))

    @property
    def rounding_error(self) -> float:
        counts = self.sensor_counts
        return float(8 * EPSILON * (counts @ np.log(counts + 1) + self.term_count))

    def _compute_log_z_for_chunk(self, s: np.ndarray) -> np.ndarray:
        log_terms = compute_log_geometric_mean(self.log_pmfs, s)
        return self.reduce_groups(log_terms, np.logaddexp) @ self.sensor_counts

    def build_tilted_distribution(self, s: float) -> TiltedDistribution:
        return _TiltedDiscrete(self, s)

    def replicate_neurons(self, copy_count: int) -> Self:
        groups = tuple(group._replace(n=copy_count * group.n) for group in self.groups)
        return replace(self, groups=groups)

    def compute_chernoff_distance(self) -> Chernoff:
        """Return the Chernoff distance of the entire population.

        If the distance per sensor is below `SMALL_DISTANCE`, it is recomputed from Z(s) − 1, which
        avoids the loss of precision in ln Z(s).
        """
        result = super().compute_chernoff_distance()
        if not 0 <= result.distance < SMALL_DISTANCE * self.sensor_counts.sum():
            return result
        larger = np.exp(self.log_pmfs.max(axis=0))
        excluded_mass = np.array([group.excluded_mass for group in self.groups])

        def compute_precise_log_z(s: float) -> float:
            # Z − 1 has no first-order term in the ratios, since p0 and p1 each sum to one.
            differences = compute_geometric_minus_arithmetic_mean(larger, self.ratios, s)
            z_minus_one = self.reduce_groups(differences) - excluded_mass @ [1 - s, s]
            direct = self.reduce_groups(compute_log_geometric_mean(self.log_pmfs, s), np.logaddexp)
            precise = np.log1p(np.maximum(z_minus_one, -0.5))
            return float(self.sensor_counts @ np.where(z_minus_one > -0.5, precise, direct))

        interior = minimize_scalar(
            compute_precise_log_z, bounds=(0, 1), method="bounded", options={"xatol": 1e-9}
        ).x
        alpha = min((0.5, float(interior), 0.0, 1.0), key=compute_precise_log_z)
        return Chernoff(max(0.0, -compute_precise_log_z(alpha)), alpha)


class _TiltedDiscrete(TiltedDistribution):
    def __init__(self, population: DiscretePopulation, s: float) -> None:
        self.population, self.s = population, s
        reduce_groups, group_indices = population.reduce_groups, population.group_indices
        counts = population.sensor_counts
        log_terms = compute_log_geometric_mean(population.log_pmfs, s)
        terms = np.exp(log_terms - reduce_groups(log_terms, np.maximum)[group_indices])
        self.pmfs = terms / reduce_groups(terms)[group_indices]
        means = reduce_groups(self.pmfs * population.ratios)
        self.centred_ratios = population.ratios - means[group_indices]
        self.mean = float(counts @ means)
        self.std = float(np.sqrt(counts @ reduce_groups(self.pmfs * self.centred_ratios**2)))
        self.max_decay = float(np.pi / 2 * np.sqrt(counts.sum()))

    def _compute_phi_minus_one(self, t: np.ndarray) -> np.ndarray:
        """Return φ(t) − 1 per group, where φ is the characteristic function of one sensor.

        Rounding φ itself would cause a relative error of N ε in φ^N.
        """
        terms = np.expm1(1j * np.outer(t, self.centred_ratios)) * self.pmfs
        return self.population.reduce_groups(terms)

    def compute_log_characteristic_function(self, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, log_phi = self.population.sensor_counts, log1p(self._compute_phi_minus_one(t))
        log_modulus = np.maximum(log_phi.real, -300)
        deviations = counts * self.population.reduce_groups(self.pmfs * np.abs(self.centred_ratios))
        log_characteristic = log_modulus @ counts + 1j * (log_phi.imag @ counts)
        return log_characteristic, t * (np.exp(-log_modulus) @ deviations)

    def compute_decay(self, t: np.ndarray) -> np.ndarray:
        """Return the Euclidean norm of the angles θ = arccos |φ(t)| of all sensors.

        By the Mandelstam–Tamm inequality, each θ changes no faster than the standard deviation of
        its sensor's ratio, and |φ| ≤ exp(−θ²/2).
        """
        moduli = np.minimum(np.abs(1 + self._compute_phi_minus_one(t)), 1)
        angles = np.maximum(np.arccos(moduli) - 1e-7, 0)  # arccos is ill-conditioned near 1.
        return np.sqrt(angles**2 @ self.population.sensor_counts)

    @property
    def values_per_trial(self) -> int:
        return max(group.level_count for group in self.population.groups)

    def sample_ratios(self, trial_count: int, rng: np.random.Generator) -> np.ndarray:
        ratios = np.zeros(trial_count)
        pmfs = np.split(self.pmfs, self.population.group_offsets[1:])
        for group, pmf in zip(self.population.groups, pmfs, strict=True):
            ratios += rng.multinomial(group.n, pmf, trial_count) @ group.ratios
        return ratios

    def enumerate_terms(self, depth: float, budget: OutcomeBudget) -> Iterator[RatioPmf]:
        for group in self.population.groups:
            if group.n == 1:
                yield RatioPmf(group.ratios, group.compute_log_tilted_pmf(self.s))
                continue
            enumerator = ClassEnumerator(group, self.s, depth, budget)
            classes = enumerator.assign_levels(
                PartialClasses.from_totals(np.array([group.n])), range(group.level_count - 1)
            )
            yield RatioPmf(enumerator.compute_total_ratio(classes), classes.log_mass)
