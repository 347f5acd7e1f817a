"""Groups of identical sensors, and the enumeration of their type classes.

A type class is the set of all outcomes that have the same number of sensors at each level.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from stereodev.detection.checks import MAX_SENSORS
from stereodev.detection.limits import OutcomeBudget
from stereodev.detection.logspace import compute_log_sum
from stereodev.detection.populations.base import RATIO_TOLERANCE


class SensorGroup(NamedTuple):
    """A group of `n` identical sensors, with the log probabilities of each level under H0 and H1.

    Only levels that are possible under both hypotheses are stored. Levels with equal log-likelihood
    ratios are merged, and the levels are sorted by ascending ratio.
    """

    log_p0: np.ndarray  # (levels,)
    log_p1: np.ndarray  # (levels,)
    n: int
    excluded_mass: tuple[float, float] = (0.0, 0.0)  # The omitted levels' mass under H0 and H1.

    @classmethod
    def from_log_pmfs(cls, log_p0: np.ndarray, log_p1: np.ndarray, n: int) -> Self:
        """Build a group from the log probabilities of all levels, each of shape (levels,)."""
        is_kept = np.isfinite(log_p0) & np.isfinite(log_p1)
        # Drop levels that are negligible for any sensor count, as they inflate the rounding bound.
        log_max_overlap = np.minimum(log_p0, log_p1).max()
        is_kept &= np.maximum(log_p0, log_p1) > 10 * MAX_SENSORS * (log_max_overlap - 1)
        excluded_mass = float(np.exp(log_p0[~is_kept]).sum()), float(np.exp(log_p1[~is_kept]).sum())
        log_pmfs = np.stack([log_p0[is_kept], log_p1[is_kept]])
        if is_kept.any():
            log_pmfs = log_pmfs[:, np.argsort(log_pmfs[1] - log_pmfs[0])]
            ratios = log_pmfs[1] - log_pmfs[0]
            tolerances = RATIO_TOLERANCE * (1 - log_pmfs.sum(axis=0))
            is_distinct = np.diff(ratios) > np.minimum(tolerances[1:], tolerances[:-1])
            starts = np.flatnonzero(np.append(True, is_distinct))
            log_pmfs = np.logaddexp.reduceat(log_pmfs, starts, axis=1)
        if log_pmfs.shape[1] == 1:
            # A level with all of the mass must have probability 1, not 1 − 1e-16.
            log_pmfs[np.abs(log_pmfs) < RATIO_TOLERANCE] = 0.0
        return cls(log_pmfs[0], log_pmfs[1], n, excluded_mass)

    @property
    def level_count(self) -> int:
        return self.log_p0.size

    @property
    def ratios(self) -> np.ndarray:
        """The log-likelihood ratio ln(p1/p0) of each level."""
        return self.log_p1 - self.log_p0

    def compute_log_tilted_pmf(self, s: float) -> np.ndarray:
        """Return one sensor's log probabilities under the tilt `s`, with shape (levels,)."""
        log_terms = compute_log_geometric_mean(np.stack(self[:2]), s)
        log_terms = log_terms - log_terms.max()
        return log_terms - compute_log_sum(log_terms)


def compute_log_geometric_mean(log_pmfs: np.ndarray, s: float | np.ndarray) -> np.ndarray:
    """Return ln(p0^(1−s) p1^s), where the two rows of `log_pmfs` are ln p0 and ln p1.

    The result equals ln p0 exactly at s = 0, and ln p1 exactly at s = 1.
    """
    log_p0, log_p1 = log_pmfs
    ratios = log_p1 - log_p0
    return np.where(s < 0.5, log_p0 + s * ratios, log_p1 + (s - 1) * ratios)


class PartialClasses(NamedTuple):
    """Partially enumerated type classes, in which only some levels have a sensor count so far.

    All arrays have shape (classes,).
    """

    total: np.ndarray  # The number of sensors to assign.
    remaining: np.ndarray  # The number of unassigned sensors.
    ratio: np.ndarray  # The summed log-likelihood ratio of the assigned sensors.
    log_mass: np.ndarray

    @classmethod
    def from_totals(cls, totals: np.ndarray, log_mass: float | np.ndarray = 0.0) -> Self:
        """Create one type class for each sensor count in `totals`, with all sensors unassigned."""
        return cls(totals, totals, np.zeros(totals.size), np.zeros(totals.size) + log_mass)


class ClassEnumerator:
    """An enumerator of the type classes of a sensor group that have non-negligible probability.

    A class is omitted if its probability under the tilt `s` is below exp(−`depth`). Sensor counts
    are assigned level by level, in ascending order of probability. Each count has a binomial
    distribution given the previous counts.
    """

    def __init__(self, group: SensorGroup, s: float, depth: float, budget: OutcomeBudget) -> None:
        log_tilted = group.compute_log_tilted_pmf(s)
        order = np.argsort(log_tilted)
        self.ratios, self.depth, self.budget = group.ratios[order], depth, budget
        log_remaining = np.logaddexp.accumulate(log_tilted[order][::-1])[::-1]
        self.log_p, self.log_q = log_tilted[order] - log_remaining, np.diff(log_remaining)

    def bound_level_counts(
        self, classes: PartialClasses, level: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the minimum and maximum sensor count at `level` for each type class in `classes`.

        Counts outside this range have negligible probability.
        """
        depth, log_p = self.depth + classes.log_mass, self.log_p[level]
        log_mean = np.log(np.maximum(classes.remaining, 1)) + log_p
        low, high = bound_counts(log_mean, depth)
        return np.minimum(low, classes.remaining), np.minimum(high, classes.remaining)

    def assign_level(
        self, classes: PartialClasses, level: int, low: np.ndarray, high: np.ndarray
    ) -> PartialClasses:
        """Extend each of `classes` with every sensor count from `low` to `high` at `level`.

        Extended classes with a probability below exp(−`depth`) are dropped.
        """
        self.budget.reserve_outcomes(classes.remaining.size + np.maximum(high - low + 1, 0).sum())
        parent, count = expand_ranges(low, high)
        remaining = classes.remaining[parent] - count
        log_binomial = (
            gammaln(classes.remaining + 1)[parent] - gammaln(count + 1) - gammaln(remaining + 1)
        )
        log_mass = classes.log_mass[parent] + log_binomial
        log_mass += count * self.log_p[level] + remaining * self.log_q[level]
        is_kept = log_mass > -self.depth
        parent, count = parent[is_kept], count[is_kept]
        ratio = classes.ratio[parent] + count * self.ratios[level]
        return PartialClasses(classes.total[parent], remaining[is_kept], ratio, log_mass[is_kept])

    def assign_levels(self, classes: PartialClasses, levels: range) -> PartialClasses:
        """Extend `classes` with every non-negligible sensor count at each level in `levels`."""
        for level in levels:
            classes = self.assign_level(classes, level, *self.bound_level_counts(classes, level))
        return classes

    def compute_total_ratio(self, classes: PartialClasses) -> np.ndarray:
        """Return the log-likelihood ratio of each type class in `classes`.

        All unassigned sensors are counted at the most probable level.
        """
        return classes.ratio + classes.remaining * self.ratios[-1]


def bound_counts(log_mean: np.ndarray, depth: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Return a lower and an upper bound on a binomial or Poisson count with mean exp(`log_mean`).

    The tail beyond each bound has a probability of less than exp(−`depth`).
    """
    mean = np.exp(log_mean)
    radius = np.sqrt(2 * mean * depth) + 2 * depth / 3  # Bernstein's inequality
    # For a rare event, the bound P(count ≥ k) ≤ mean^k is much tighter.
    high = np.minimum(np.ceil(mean + radius), np.floor(depth / np.maximum(-log_mean, 1e-100)))
    low = np.maximum(np.floor(mean - radius), 0)
    return low.astype(int), np.minimum(high, 2.0**62).astype(int)


def expand_ranges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every pair (i, value) with low[i] ≤ value ≤ high[i], as two flat arrays."""
    sizes = np.maximum(high - low + 1, 0)
    parent = np.repeat(np.arange(sizes.size), sizes)
    return parent, np.arange(parent.size) + (low + sizes - sizes.cumsum())[parent]
