"""Disparity tuning curves of the energy filters and of any function of stereo pairs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from stereodev.config.base import validate_boolean
from stereodev.config.filters import FilterSettings
from stereodev.data.batch import create_random_stream
from stereodev.errors import InputError
from stereodev.transforms.energy import binocular_energy
from stereodev.transforms.viewing import shift_images


def compute_filter_tuning(
    disparities: np.ndarray, image_width: int, settings: FilterSettings
) -> np.ndarray:
    """Return the filters' mean energies for white noise, with shape (disparities, bands, offsets).

    The energies of each band are divided by their maximum. The mean over white noise is
    proportional to the sum over unit impulses, so no noise is sampled.
    """
    impulses = np.eye(image_width)
    settings = settings.model_copy(update={"mean_luminance": "kept", "exponent": 1.0})
    curves = []
    for disparity in disparities:
        right = shift_images(impulses, np.array([disparity]))
        curves.append(binocular_energy(impulses, right, settings).sum(axis=(0, 1)))
    return curves / np.max(curves, axis=(0, 2), keepdims=True)


def disparity_tuning(
    respond: Callable[[np.ndarray, np.ndarray], np.ndarray],
    disparities: ArrayLike,
    retina: int = 62,
    anti_correlated: bool = False,
    pairs: int = 500,
    seed: int = 0,
) -> np.ndarray:
    """Compute the mean response to random-dot stereograms at each disparity.

    Parameters
    ----------
    respond : callable
        A function from `left` and `right` luminances of shape (pairs, retina) to responses of shape
        (pairs, ...), such as `binocular_energy` or a network's `inputs`, `hidden` or `predict`.
    disparities : array_like
        Rightward circular shifts of the right image, of shape (disparities,), in pixels. They may
        be fractional or negative.
    retina : int, default 62
        The image width, in pixels.
    anti_correlated : bool, default False
        Whether to invert the contrast of every dot in the right image.
    pairs : int, default 500
        The number of stereo pairs to average over.
    seed : int, default 0
        The seed of the dot patterns, which are the same at every disparity.

    Returns
    -------
    numpy.ndarray
        Mean responses of shape (disparities, ...), with the trailing axes and the unit of the
        result of `respond`.

    Raises
    ------
    InputError
        If `anti_correlated` is not a boolean, or `pairs` or `retina` is below 1.

    Examples
    --------
    >>> from stereodev.learning import binocular_energy, disparity_tuning
    >>> curves = disparity_tuning(binocular_energy, [0, 1, 2, 3])
    >>> curves.shape
    (4, 35, 3, 10)

    The filters without a phase offset respond most at zero disparity:

    >>> int(curves[..., 0].mean(axis=(1, 2)).argmax())
    0
    """
    anti_correlated = validate_boolean("anti_correlated", anti_correlated)
    if pairs < 1 or retina < 1:
        raise InputError(f"pairs and retina must be >= 1, got {pairs} and {retina}")
    left = create_random_stream(seed, "tuning").integers(2, size=(pairs, retina)).astype(float)
    unshifted_right = 1 - left if anti_correlated else left
    shifts = np.asarray(disparities, float).reshape(-1, 1)
    return np.stack(
        [respond(left, shift_images(unshifted_right, shift)).mean(axis=0) for shift in shifts]
    )
