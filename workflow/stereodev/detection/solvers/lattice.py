"""Enumeration of outcomes by FFT, for log-likelihood ratios that lie on a lattice.

On a lattice, each level's ratio equals the minimum ratio plus an integer multiple of a common span.
The ratios of a sensor with two levels always lie on a lattice.
"""

from typing import NamedTuple

import numpy as np

from stereodev.detection.limits import BudgetExceededError
from stereodev.detection.logspace import EPSILON, compute_log
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.outcomes import Outcomes, compute_log_error_weight

MAX_DIVISOR = 256
MAX_STEPS = 2**14
MAX_GRID_SIZE = 2**22
LOG_TAIL_MASS = -70.0  # The tilted mass that may lie beyond each end of the grid.


class Lattice(NamedTuple):
    """A lattice on which level i has the minimum log-likelihood ratio plus `span * steps[i]`."""

    span: float
    steps: np.ndarray  # (levels,), integers


def find_lattice(arm: Arm) -> Lattice | None:
    """Return the coarsest lattice that contains the log-likelihood ratios of all levels of `arm`.

    Return None if no lattice matches the ratios within their rounding error.
    """
    group = arm.sensors
    if group.level_count < 2:
        return None
    offsets = group.ratios - group.ratios[0]
    # The span divides the smallest difference, but the full range determines it more accurately.
    step_counts = np.rint(offsets[-1] / np.diff(offsets).min() * np.arange(1, MAX_DIVISOR + 1))
    spans = offsets[-1] / step_counts[step_counts <= MAX_STEPS, None]
    steps = np.rint(offsets / spans)
    residuals = np.abs(offsets - steps * spans).max(axis=1)
    matches = np.flatnonzero(residuals <= arm.tie_tolerance / group.n)
    if not matches.size:
        return None
    return Lattice(float(spans[matches[0], 0]), steps[matches[0]].astype(int))


def enumerate_lattice_outcomes(arm: Arm) -> Outcomes:
    """Return the outcomes of `arm`, with one outcome class per lattice point.

    The tilted distribution of the sum over n sensors is the inverse DFT of the n-th power of one
    sensor's DFT. Raise `BudgetExceededError` if `arm` has no lattice, or if the grid would exceed
    `MAX_GRID_SIZE`.
    """
    lattice = find_lattice(arm)
    if lattice is None:
        raise BudgetExceededError
    group, s = arm.sensors, arm.optimal_tilt
    tilted = np.exp(group.compute_log_tilted_pmf(s))
    std = arm.population.build_tilted_distribution(s).std / lattice.span
    # Bernstein's inequality
    radius = np.sqrt(-2 * LOG_TAIL_MASS) * std - LOG_TAIL_MASS * lattice.steps[-1] * 2 / 3
    size = 2 ** int(np.ceil(np.log2(2 * radius + 2)))
    if size > MAX_GRID_SIZE:
        raise BudgetExceededError

    spectrum = np.fft.rfft(np.bincount(lattice.steps, tilted, minlength=size))
    sums = round(group.n * float(tilted @ lattice.steps)) + np.arange(-size // 2, size // 2)
    mass = np.fft.irfft(spectrum**group.n)[sums % size]
    mean_modulus = np.mean(np.abs(spectrum) ** (group.n - 1))
    noise = 2 * EPSILON * np.log2(size) * (group.n + 1) * mean_modulus + 2 * np.exp(LOG_TAIL_MASS)

    evidence = group.n * group.ratios[0] + sums * lattice.span - arm.threshold
    log_weights = arm.compute_log_chernoff_bound(s) + compute_log_error_weight(evidence, s)
    # The noise contributes at every grid point, weighted as in the equivocation. The bound is
    # doubled because masses below the noise are dropped.
    log_noise_bound = np.log(noise) + Outcomes(evidence, log_weights).compute_log_equivocation()
    log_errors = log_weights + compute_log(np.where(mass > noise, mass, 0.0))
    return Outcomes(evidence, log_errors, np.log(2) + log_noise_bound)
