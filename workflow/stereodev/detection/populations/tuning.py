"""Disparity-tuned neurons under several noise models."""

from dataclasses import dataclass

import numpy as np

from stereodev.detection.checks import MAX_NEURONS, check_count, check_number
from stereodev.detection.populations.gaussian import (
    GaussianPopulation,
    build_linear_population,
    gaussian_population,
)
from stereodev.detection.populations.poisson import PoissonPopulation, poisson_population
from stereodev.errors import InputError

INVERSE_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Tuning:
    """Gaussian tuning curves, for the task of discriminating the disparities 0 and `step`.

    The preferred disparities follow a golden-ratio sequence. For any n, the first n neurons
    therefore cover the range evenly, and each population contains all smaller populations. Each
    parameter is also an attribute, and must not exceed 1e6.

    Parameters
    ----------
    step : float, default 0.2
        The disparity under H1, in pixels, above 0. The disparity under H0 is 0.
    width : float, default 1.0
        The standard deviation of each tuning curve, in pixels, above 0.
    span : float, default 3.0
        Preferred disparities range from −`span` to `span` pixels.
    peak : float, default 10.0
        The expected spikes per trial at the preferred disparity, in addition to `baseline`.
    baseline : float, default 1.0
        The expected spikes per trial far from the preferred disparity.

    Raises
    ------
    ValueError
        If a parameter is negative or out of range.

    Examples
    --------
    >>> from stereodev.detection import Tuning, neurons_needed
    >>> neurons_needed(Tuning(step=0.2).poisson, error=0.01).n
    193
    """

    step: float = 0.2
    width: float = 1.0
    span: float = 3.0
    peak: float = 10.0
    baseline: float = 1.0

    def __post_init__(self) -> None:
        for name in ("step", "width"):
            check_number(name, getattr(self, name), 0, 1e6, inclusive=False)
        for name in ("span", "peak", "baseline"):
            check_number(name, getattr(self, name), 0, 1e6)

    def compute_rates(self, n: int) -> np.ndarray:
        """Compute the expected spike counts of the first `n` neurons.

        Parameters
        ----------
        n : int
            The number of neurons, from 1 to 1,000,000.

        Returns
        -------
        numpy.ndarray of shape (2, n)
            The expected spikes per trial at the disparities 0 and `step`.

        Raises
        ------
        ValueError
            If `n` is out of range.

        Examples
        --------
        >>> from stereodev.detection import Tuning
        >>> Tuning().compute_rates(5).shape
        (2, 5)
        """
        indices = np.arange(1, check_count("n", n, high=MAX_NEURONS) + 1)
        preferred = self.span * (2 * (indices * INVERSE_GOLDEN_RATIO % 1) - 1)
        distances = (preferred - np.array([[0], [self.step]])) / self.width
        return self.baseline + self.peak * np.exp(-(distances**2) / 2)

    def poisson(self, n: int) -> PoissonPopulation:
        """Create `n` neurons with independent Poisson spike counts.

        Parameters
        ----------
        n : int
            The number of neurons, from 1 to 1,000,000.

        Returns
        -------
        Population
            The population, for `population_error` and the related functions.

        Raises
        ------
        ValueError
            If `n` is out of range.

        Examples
        --------
        >>> from stereodev.detection import Tuning, population_chernoff
        >>> round(population_chernoff(Tuning().poisson(100)).distance, 2)
        1.4
        """
        return poisson_population(*self.compute_rates(n))

    def gaussian(self, n: int) -> GaussianPopulation:
        """Create `n` neurons with independent Gaussian responses whose variance equals their mean.

        Parameters
        ----------
        n : int
            The number of neurons, from 1 to 1,000,000.

        Returns
        -------
        Population
            The population, for `population_error` and the related functions.

        Raises
        ------
        ValueError
            If `n` is out of range, or if `baseline` is 0.

        Examples
        --------
        >>> from stereodev.detection import Tuning, population_chernoff
        >>> round(population_chernoff(Tuning().gaussian(100)).distance, 2)
        1.58
        """
        if not self.baseline:  # A variance that underflows to zero would make the error zero.
            raise InputError(
                f"baseline must be above 0 for Gaussian responses, got {self.baseline!r}: "
                "it is their minimum variance"
            )
        rates0, rates1 = self.compute_rates(n)
        return gaussian_population(rates0, rates1, rates0, rates1)

    def correlated(
        self, n: int, correlation: float = 0.0, jitter: float = 0.0
    ) -> GaussianPopulation:
        """Create `n` neurons with Gaussian responses and one covariance for both disparities.

        Each neuron's variance is the mean of its two expected spike counts.

        Parameters
        ----------
        n : int
            The number of neurons, from 1 to 1,000,000.
        correlation : float, default 0.0
            The noise correlation of every pair of neurons, from 0 to 1.
        jitter : float, default 0.0
            The standard deviation of additional noise in the disparity itself, in pixels,
            modelled to first order. No decoder can separate it from the signal.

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
        >>> from stereodev.detection import Tuning, error_floor
        >>> round(math.exp(error_floor(Tuning().correlated(100, jitter=0.05))), 4)
        0.0228
        """
        correlation = check_number("correlation", correlation, 0, 1)
        relative_jitter = check_number("jitter", jitter, 0, 1e6) / self.step
        rates = self.compute_rates(n)
        signals = (rates[1] - rates[0]) / np.sqrt(np.maximum(rates.mean(axis=0), 1e-300))
        # The common noise affects only the mean of the signals, and not their residuals.
        common = n * signals.mean() ** 2 / (1 + (n - 1) * correlation)
        residual = n * signals.var()
        with np.errstate(divide="ignore"):
            private = residual / np.float64(1 - correlation) if np.ptp(signals) else 0.0
            d_prime = 1 / np.sqrt(1 / (common + private) + relative_jitter**2)
        limit = build_linear_population(1 / relative_jitter) if relative_jitter else None
        return build_linear_population(d_prime, limit)
