"""Random-dot stereograms, depth maps from the two arms' decisions, and disparity tuning curves.

Images have shape (rows, columns) and periodic boundaries. A spot left[y, x] with disparity d
appears at right[y, x − d].
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from stereodev.detection.checks import check_count, check_number
from stereodev.detection.sensors import Sensor
from stereodev.detection.simulation.monte_carlo import Seed, decide
from stereodev.errors import InputError

MAX_IMAGE_SIZE = 4096


class Stereogram(NamedTuple):
    """A random-dot stereogram with its ground truth.

    Attributes
    ----------
    left, right : ndarray of bool, shape (rows, columns)
        The two images, True where a spot is filled.
    disparity : ndarray of int, shape (rows, columns)
        The disparity of each spot of the left image, in pixels.
    visible : ndarray of bool, shape (rows, columns)
        False where a nearer surface occludes a spot of the left image in the right image.
    """

    left: np.ndarray
    right: np.ndarray
    disparity: np.ndarray
    visible: np.ndarray


class TuningCurves(NamedTuple):
    """The responses of a correlation detector and a matching detector at each shift.

    Attributes
    ----------
    shifts : ndarray of int, shape (shifts,)
        The offsets from the true disparity, in pixels.
    correlation : ndarray of float, shape (shifts,)
        The mean product of the two eyes' contrasts.
    matching : ndarray of float, shape (shifts,)
        The mean of the half-wave rectified product.
    """

    shifts: np.ndarray
    correlation: np.ndarray
    matching: np.ndarray


def hidden_shape(size: int, max_shift: int) -> np.ndarray:
    """Build a disparity map with three surfaces: a near disc, a square and a far background plane.

    Parameters
    ----------
    size : int
        The height and width in pixels, from 8 to 4,096.
    max_shift : int
        The search range in pixels, from 1 to ``size // 4``. Adjacent surfaces differ in disparity
        by ``max(1, max_shift // 2)``.

    Returns
    -------
    ndarray of int, shape (size, size)
        The disparities in pixels. The square has a disparity of 0.

    Raises
    ------
    ValueError
        If `size` or `max_shift` is out of range.

    Examples
    --------
    >>> from stereodev.detection import hidden_shape
    >>> hidden_shape(8, max_shift=2)[4]
    array([-1,  0,  0,  1,  1,  0,  0, -1])
    """
    size = check_count("size", size, 8, MAX_IMAGE_SIZE)
    max_shift = check_count("max_shift", max_shift, 1, size // 4)
    y, x = (np.indices((size, size)) + 0.5) / size - 0.5
    in_disc, in_square = np.hypot(x, y) < 0.18, np.maximum(abs(x), abs(y)) < 0.33
    step = max(1, max_shift // 2)
    return np.select([in_disc, in_square], [step, 0], default=-step)


def random_dot_stereogram(
    disparity: np.ndarray, density: float = 0.5, seed: Seed = None
) -> Stereogram:
    """Generate a random-dot stereogram from a disparity map.

    Parameters
    ----------
    disparity : ndarray of int, shape (rows, columns)
        Disparities in pixels: ``left[y, x]`` appears at ``right[y, x - d]``, with periodic
        boundaries. Larger disparities are nearer and occlude smaller ones.
    density : float, default 0.5
        The probability that a spot is filled, from 0 to 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    Stereogram
        The two images, the disparity map and the visibility mask.

    Raises
    ------
    ValueError
        If `disparity` is not a two-dimensional integer array, or `density` is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import random_dot_stereogram
    >>> stereogram = random_dot_stereogram(np.full((4, 8), 2), seed=0)
    >>> np.array_equal(stereogram.right, np.roll(stereogram.left, -2, axis=1))
    True
    """
    disparity = np.asarray(disparity)
    if disparity.ndim != 2 or not np.issubdtype(disparity.dtype, np.integer):
        raise InputError(
            "disparity must be a two-dimensional integer array, "
            f"got shape {disparity.shape} and dtype {disparity.dtype}"
        )
    density, rng = check_number("density", density, 0, 1), np.random.default_rng(seed)
    left, right = rng.random((2, *disparity.shape)) < density
    visible, is_assigned = np.zeros((2, *disparity.shape), dtype=bool)
    for shift in np.unique(disparity)[::-1].tolist():
        right_mask = np.roll(disparity == shift, -shift, axis=1) & ~is_assigned
        right[right_mask] = np.roll(left, -shift, axis=1)[right_mask]
        is_assigned |= right_mask
        visible |= np.roll(right_mask, shift, axis=1)
    return Stereogram(left, right, disparity, visible)


def depth_map(
    left: np.ndarray, right: np.ndarray, max_shift: int, window: int, seed: Seed = None
) -> np.ndarray:
    """Estimate each spot's disparity as the shift with the most matches in a square window.

    Parameters
    ----------
    left, right : ndarray of shape (rows, columns)
        Two images with periodic boundaries, usually binary. Equal values count as a match.
    max_shift : int
        The maximum absolute disparity in pixels, from 1 to ``(columns - 1) // 2``.
    window : int
        The side of the window in pixels, from 1 to ``min(rows, columns)``.
    seed : int or numpy.random.Generator, optional
        The random seed for breaking ties. By default the result differs between calls.

    Returns
    -------
    ndarray of int, shape (rows, columns)
        The disparity of each spot of `left`, in pixels.

    Raises
    ------
    ValueError
        If the images are not two-dimensional with equal shapes, or `max_shift` or `window` is out
        of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import depth_map, random_dot_stereogram
    >>> stereogram = random_dot_stereogram(np.full((16, 16), 2), seed=0)
    >>> np.unique(depth_map(stereogram.left, stereogram.right, max_shift=3, window=7, seed=0))
    array([2])
    """
    left, right = np.asarray(left), np.asarray(right)
    if left.ndim != 2 or left.shape != right.shape:
        raise InputError(
            "left and right must be two-dimensional with equal shapes, "
            f"got {left.shape} and {right.shape}"
        )
    max_shift = check_count("max_shift", max_shift, 1, (left.shape[1] - 1) // 2)
    window, rng = check_count("window", window, 1, min(left.shape)), np.random.default_rng(seed)
    best_shifts, max_counts = np.zeros(left.shape, dtype=int), np.full(left.shape, -np.inf)
    for shift in range(-max_shift, max_shift + 1):
        is_match = left == np.roll(right, shift, axis=1)
        match_counts = window**2 * uniform_filter(is_match.astype(float), window, mode="wrap")
        match_counts += 0.5 * rng.random(left.shape)  # Noise below 1 only breaks ties, uniformly.
        best_shifts[match_counts > max_counts] = shift
        max_counts = np.maximum(max_counts, match_counts)
    return best_shifts


def perceived_depth(
    stereogram: Stereogram,
    sensor: Sensor,
    n: int,
    max_shift: int,
    window: int,
    prior1: float = 0.5,
    seed: Seed = None,
) -> np.ndarray:
    """Compute the depth map from the decisions of one noisy arm per image.

    Parameters
    ----------
    stereogram : Stereogram
        The stimulus, from `random_dot_stereogram`.
    sensor : Sensor
        A quantised sensor model.
    n : int
        The number of sensors per spot in each arm, from 1 to 1,000,000.
    max_shift : int
        The maximum absolute disparity in pixels, as in `depth_map`.
    window : int
        The side of the matching window in pixels, as in `depth_map`.
    prior1 : float, default 0.5
        The prior probability of a filled spot that the arms assume, from 0 to 1.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    ndarray of int, shape (rows, columns)
        The estimated disparity of each spot of the left image, in pixels.

    Raises
    ------
    ValueError
        If `sensor` has no thresholds, or an argument is out of range.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import Sensor, perceived_depth, random_dot_stereogram
    >>> stereogram = random_dot_stereogram(np.full((16, 16), 2), seed=0)
    >>> sensor = Sensor(thresholds=[0.5])
    >>> np.unique(perceived_depth(stereogram, sensor, n=51, max_shift=3, window=7, seed=0))
    array([2])
    """
    rng = np.random.default_rng(seed)
    left, right = decide(sensor, np.stack([stereogram.left, stereogram.right]), n, prior1, rng)
    return depth_map(left, right, max_shift, window, rng)


def depth_accuracy(stereogram: Stereogram, depth: np.ndarray) -> float:
    """Compute the fraction of unoccluded spots whose estimated disparity is exactly correct.

    Parameters
    ----------
    stereogram : Stereogram
        The stimulus, with its true disparities and visibility mask.
    depth : ndarray of int, shape (rows, columns)
        The estimated disparities, in pixels.

    Returns
    -------
    float
        The accuracy, from 0 to 1.

    Examples
    --------
    >>> from stereodev.detection import depth_accuracy, hidden_shape, random_dot_stereogram
    >>> stereogram = random_dot_stereogram(hidden_shape(16, max_shift=2), seed=0)
    >>> depth_accuracy(stereogram, stereogram.disparity)
    1.0
    """
    return float((depth == stereogram.disparity)[stereogram.visible].mean())


def tuning_curves(
    matched: float, density: float = 0.25, size: int = 96, max_shift: int = 4, seed: Seed = None
) -> TuningCurves:
    """Simulate disparity tuning for white and black dots on a grey background.

    Parameters
    ----------
    matched : float
        The fraction of dots with the same contrast in both eyes, from 0 to 1. The other dots have
        opposite contrasts.
    density : float, default 0.25
        The fraction of pixels that are dots, from 0 to 1.
    size : int, default 96
        The height and width of the images in pixels, from 3 to 4,096.
    max_shift : int, default 4
        The maximum offset from the true disparity in pixels, from 1 to ``(size - 1) // 2``.
    seed : int or numpy.random.Generator, optional
        The random seed. By default the result differs between calls.

    Returns
    -------
    TuningCurves
        The `shifts`, `correlation` and `matching`, each of shape (2 * max_shift + 1,).

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from stereodev.detection import tuning_curves
    >>> tuning_curves(matched=1, density=1, max_shift=1, seed=0).matching.round(1)
    array([0.5, 1. , 0.5])
    """
    matched = check_number("matched", matched, 0, 1)
    density = check_number("density", density, 0, 1)
    size, rng = check_count("size", size, 3, MAX_IMAGE_SIZE), np.random.default_rng(seed)
    max_shift = check_count("max_shift", max_shift, 1, (size - 1) // 2)
    left = rng.choice([-1, 0, 1], (size, size), p=[density / 2, 1 - density, density / 2])
    right = np.where(rng.random(left.shape) < matched, left, -left)
    shifts = np.arange(-max_shift, max_shift + 1)
    products = (left * np.roll(right, shift, axis=1) for shift in shifts)
    responses = np.array([(product.mean(), product.clip(min=0).mean()) for product in products])
    return TuningCurves(shifts, responses[:, 0], responses[:, 1])


def expected_tuning(matched: float, density: float, shifts: np.ndarray) -> TuningCurves:
    """Compute the expected value of `tuning_curves` in closed form.

    At a nonzero shift, the two eyes' dots are independent and coincide only by chance.

    Parameters
    ----------
    matched : float
        The fraction of dots with the same contrast in both eyes, from 0 to 1.
    density : float
        The fraction of pixels that are dots, from 0 to 1.
    shifts : ndarray of int, shape (shifts,)
        The offsets from the true disparity, in pixels.

    Returns
    -------
    TuningCurves
        The `shifts`, with the expected `correlation` and `matching` at each.

    Examples
    --------
    >>> import numpy as np
    >>> from stereodev.detection import expected_tuning
    >>> expected_tuning(matched=0.5, density=0.5, shifts=np.array([0, 1])).matching
    array([0.25 , 0.125])
    """
    is_aligned = np.asarray(shifts) == 0
    return TuningCurves(
        shifts,
        np.where(is_aligned, density * (2 * matched - 1), 0.0),
        np.where(is_aligned, density * matched, density**2 / 2),
    )
