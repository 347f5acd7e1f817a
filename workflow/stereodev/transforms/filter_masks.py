"""Masks that select the energy filters that a model receives in a training phase or a test."""

import numpy as np

from stereodev.config.filters import get_band_indices
from stereodev.config.schedules import RANDOM_THIRDS
from stereodev.data.batch import create_random_stream

Bands = tuple[str, ...] | None  # names of bands or of random thirds; None selects all bands


def create_filter_mask(bands: Bands, shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Return a boolean mask of the filters in `bands`. `shape` is (bands, offsets, locations)."""
    if indices := list_complete_bands(bands, shape[0]):
        mask = np.zeros(shape, bool)
        mask[indices] = True
        return mask
    # At each offset and location, the bands are assigned to the three thirds in a random order.
    rng = create_random_stream(seed, "thirds")
    assignments = rng.permuted(np.broadcast_to(np.arange(shape[0])[:, None, None], shape), axis=0)
    # Without a random offset, the first third would always get the remaining bands.
    if shape[0] % len(RANDOM_THIRDS):
        assignments += rng.integers(len(RANDOM_THIRDS), size=shape[1:])
    return np.array([third in (bands or ()) for third in RANDOM_THIRDS])[
        assignments % len(RANDOM_THIRDS)
    ]


def list_complete_bands(bands: Bands, band_count: int) -> list[int]:
    """Return the indices of `bands`, or an empty list if `bands` names random thirds."""
    return [] if bands and bands[0] in RANDOM_THIRDS else get_band_indices(bands, band_count)
