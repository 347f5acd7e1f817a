"""A Gaussian sensor with a quantiser and a binary symmetric channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, xlog1py, xlogy

from stereodev.detection.checks import check_number, check_vector
from stereodev.detection.logspace import compute_log, compute_log_complement
from stereodev.errors import InputError

MAX_THRESHOLDS = 1023
MAX_EDGE = 1e100  # The maximum absolute z-score of a threshold. Its square must be finite.
NARROW_LEVEL_LIMIT = 0.02  # The maximum change of the log density across a narrow level.
LOG_TINY = float(np.log(np.finfo(float).tiny))


@dataclass(frozen=True, init=False)
class Sensor:
    """A sensor that measures a grey level with Gaussian noise, quantises it and transmits it.

    Parameters
    ----------
    means : array_like of shape (2,), default (0, 1)
        The grey levels of an empty spot (H0) and a filled spot (H1).
    sigma : float, default 1.0
        The standard deviation of the measurement noise, in grey levels, above 0.
    thresholds : array_like of shape (levels - 1,), optional
        At most 1,023 non-decreasing quantiser thresholds, in grey levels. Levels are numbered in
        plain binary from the darkest. By default the measurement is transmitted unquantised.
    flip : float, default 0.0
        The probability that the channel flips each bit, from 0 to 1. A non-zero value requires
        2**bits - 1 thresholds.

    Attributes
    ----------
    means : tuple of float
        The grey levels of an empty and a filled spot.
    sigma : float
        The standard deviation of the noise, in grey levels.
    thresholds : tuple of float or None
        The quantiser thresholds, in grey levels.
    flip : float
        The bit-flip probability.
    levels : int
        The number of quantiser levels.

    Raises
    ------
    ValueError
        If an argument is invalid. The message starts with its name.

    Examples
    --------
    >>> from stereodev.detection import Sensor
    >>> Sensor(sigma=0.5, thresholds=[0.2, 0.5, 0.8]).levels
    4
    """

    means: tuple[float, float]
    sigma: float
    thresholds: tuple[float, ...] | None
    flip: float

    def __init__(
        self,
        means: ArrayLike = (0, 1),
        sigma: float = 1.0,
        thresholds: ArrayLike | None = None,
        flip: float = 0.0,
    ) -> None:
        means = check_vector("means", means)
        if means.size != 2 or not np.isfinite(means).all():
            raise InputError(
                "means must be two finite numbers, the grey levels of an empty and a filled spot, "
                f"got {means}"
            )
        flip = check_number("flip", flip, 0, 1)
        if thresholds is not None:
            thresholds = _check_thresholds(thresholds, flip)
        elif flip:
            raise InputError(
                f"flip must be 0 if thresholds is None, got {flip:g}: an unquantised sensor "
                "transmits no bits"
            )
        vars(self).update(  # A frozen dataclass does not allow attribute assignment.
            means=tuple(means.tolist()),
            sigma=check_number("sigma", sigma, 0, np.inf, inclusive=False),
            thresholds=thresholds,
            flip=flip,
        )

    @property
    def levels(self) -> int:
        """The number of quantiser levels. An unquantised sensor raises `ValueError`."""
        if self.thresholds is None:
            raise InputError(
                "thresholds are required, got None: an unquantised sensor has no levels"
            )
        return len(self.thresholds) + 1

    def log_pmfs(self) -> np.ndarray:
        """Compute the log probabilities of the received level, without underflow.

        Returns
        -------
        numpy.ndarray of shape (2, levels)
            The rows ln p0 and ln p1, for an empty and a filled spot.

        Raises
        ------
        ValueError
            If the sensor has no thresholds.

        Examples
        --------
        >>> from stereodev.detection import Sensor
        >>> Sensor(sigma=0.01, thresholds=[0.5]).log_pmfs()[0, 1].round(1).item()
        -1254.8
        """
        log_channel = compute_log_channel_matrix(self.levels, self.flip)
        edges, widths = self.standardize_thresholds(np.array(self.means), self.sigma)
        return compute_received_log_pmfs(edges, widths, log_channel)

    def standardize_thresholds(
        self, grey_levels: np.ndarray, noise_std: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Convert the thresholds to z-scores relative to each mean in `grey_levels`.

        Parameters
        ----------
        grey_levels : numpy.ndarray of shape (count,)
            The means of the measurement.
        noise_std : float
            The standard deviation of the measurement, in grey levels.

        Returns
        -------
        edges : numpy.ndarray of shape (count, levels - 1)
            The z-score of each threshold.
        widths : numpy.ndarray of shape (levels - 2,)
            The widths of the inner levels, in standard deviations.
        """
        thresholds = np.array(self.thresholds)
        with np.errstate(over="ignore", invalid="ignore"):
            return (thresholds - grey_levels[:, None]) / noise_std, np.diff(thresholds) / noise_std

    def pmfs(self) -> tuple[np.ndarray, np.ndarray]:
        """Compute the distributions of the received level.

        Returns
        -------
        p0, p1 : numpy.ndarray of shape (levels,)
            The probabilities for an empty and a filled spot.

        Raises
        ------
        ValueError
            If the sensor has no thresholds, or if a probability would underflow to zero under
            only one hypothesis. Use `log_pmfs` in the second case.

        Examples
        --------
        >>> from stereodev.detection import Sensor
        >>> p0, p1 = Sensor(thresholds=[0.5]).pmfs()
        >>> p0.round(4).tolist()
        [0.6915, 0.3085]
        """
        log_pmfs = self.log_pmfs()
        smaller, larger = np.sort(log_pmfs, axis=0)
        # A zero would imply that the level identifies the hypothesis, so that it causes no errors.
        if (np.isfinite(smaller) & (smaller < LOG_TINY) & (larger > LOG_TINY / 2)).any():
            raise InputError(
                f"sigma = {self.sigma:g} is so small that a level's probability would underflow "
                "to zero. Use Sensor(...).log_pmfs(), and pass the result with log=True"
            )
        p0, p1 = np.exp(log_pmfs)
        return p0, p1

    def sample_messages(self, filled: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Simulate the measurement, the quantiser and the channel for `n` sensors per spot.

        Parameters
        ----------
        filled : numpy.ndarray of bool, of shape (spots,)
            Whether each spot is filled.
        n : int
            The number of sensors per spot.
        rng : numpy.random.Generator
            The source of the noise and the bit flips.

        Returns
        -------
        numpy.ndarray of shape (spots, n)
            The received levels as integers, or grey levels if the sensor has no thresholds.
        """
        measurements = self.sigma * rng.standard_normal((filled.size, n))
        measurements += np.where(filled, self.means[1], self.means[0])[:, None]
        if self.thresholds is None:
            return measurements
        levels = _quantize_measurements(measurements, self.thresholds)
        if self.flip:
            for bit in range(len(self.thresholds).bit_length()):
                levels ^= (rng.random(levels.shape) < self.flip) << bit
        return levels


def _quantize_measurements(measurements: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    if len(thresholds) > 31:
        return np.searchsorted(thresholds, measurements)
    # Binary search mispredicts its branches on noisy input, so counting is several times faster.
    levels = np.zeros(measurements.shape, np.uint8)
    for threshold in thresholds:
        levels += measurements > threshold
    return levels.astype(int)


def sensor_pmfs(
    means: ArrayLike = (0, 1),
    sigma: float = 1.0,
    thresholds: ArrayLike = (0.5,),
    flip: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the distributions of a sensor's received level for an empty and a filled spot.

    Parameters
    ----------
    means : array_like of shape (2,), default (0, 1)
        The grey levels of an empty spot (H0) and a filled spot (H1).
    sigma : float, default 1.0
        The standard deviation of the measurement noise, in grey levels, above 0.
    thresholds : array_like of shape (levels - 1,), default (0.5,)
        At most 1,023 non-decreasing quantiser thresholds, in grey levels.
    flip : float, default 0.0
        The probability that the channel flips each bit, from 0 to 1. A non-zero value requires
        2**bits - 1 thresholds.

    Returns
    -------
    p0, p1 : numpy.ndarray of shape (levels,)
        The probabilities for an empty and a filled spot.

    Raises
    ------
    ValueError
        If an argument is invalid, or if a probability would underflow to zero under only one
        hypothesis. Use `Sensor.log_pmfs` in the second case.

    Examples
    --------
    >>> from stereodev.detection import sensor_pmfs
    >>> p0, p1 = sensor_pmfs(sigma=1.0, thresholds=[0.5])
    >>> p1.round(4).tolist()
    [0.3085, 0.6915]
    """
    return Sensor(means, sigma, thresholds, flip).pmfs()


def compute_log_channel_matrix(level_count: int, flip: float) -> np.ndarray:
    """Return the channel's log transition matrix ln P(received level | sent level).

    The matrix is symmetric and has shape (level_count, level_count). `flip` is the bit-flip
    probability.
    """
    bits = (level_count - 1).bit_length()
    codes = np.arange(level_count)
    hamming_distances = np.bitwise_count(codes[:, None] ^ codes).astype(float)
    return xlogy(hamming_distances, flip) + xlog1py(bits - hamming_distances, -flip)


def compute_received_log_pmfs(
    edges: np.ndarray, widths: np.ndarray, log_channel: np.ndarray
) -> np.ndarray:
    """Return ln P(received level | mean), of shape (means, levels).

    `edges`, of shape (means, levels − 1), holds the thresholds in standard deviations from each
    mean. The `widths` of the inner levels, of shape (levels − 2,), are passed separately, because
    differences of `edges` lose precision for narrow levels.
    """
    outer = np.full((len(edges), 1), MAX_EDGE)
    edges = np.hstack([-outer, np.clip(edges, -MAX_EDGE, MAX_EDGE), outer])
    low, high = edges[:, :-1], edges[:, 1:]
    # Φ(high) − Φ(low) cancels in the upper tail, so mirror those intervals into the lower tail.
    low, high = np.where(low + high > 0, (-high, -low), (low, high))
    log_sent = log_ndtr(high) + compute_log_complement(log_ndtr(low) - log_ndtr(high))

    # The difference also cancels for a narrow level, so integrate the Taylor series of the density
    # around the level's midpoint.
    midpoints = (low + high)[:, 1:-1] / 2
    is_narrow = widths < NARROW_LEVEL_LIMIT / np.maximum(1, np.abs(midpoints))
    is_narrow &= midpoints > -MAX_EDGE
    x, w = midpoints[is_narrow] ** 2, np.broadcast_to(widths, midpoints.shape)[is_narrow]
    y = x * w**2
    series = (y - w**2) / 24 + (y**2 - 6 * y * w**2 + 3 * w**4) / 1920
    log_sent[:, 1:-1][is_narrow] = compute_log(w) - (x + np.log(2 * np.pi)) / 2 + np.log1p(series)
    return np.logaddexp.reduce(log_sent[:, None, :] + log_channel, axis=-1)


def _check_thresholds(values: ArrayLike, flip: float) -> tuple[float, ...]:
    thresholds = check_vector("thresholds", values)
    count = thresholds.size
    if count > MAX_THRESHOLDS:
        raise InputError(f"thresholds must have at most {MAX_THRESHOLDS} values, got {count}")
    if (thresholds[1:] < thresholds[:-1]).any():
        raise InputError(f"thresholds must not decrease, got {thresholds.tolist()}")
    if flip and count & (count + 1):
        raise InputError(f"thresholds must have 2^bits − 1 values if flip > 0, got {count}")
    return tuple(thresholds.tolist())
