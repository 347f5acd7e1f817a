import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.filters import BANDS
from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.transforms.filter_masks import create_filter_mask

SHAPE = (3, 10, 35)


@given(st.integers(0, 10_000))
def test_each_random_third_contains_one_band_per_location_and_offset(seed):
    masks = np.array(
        [create_filter_mask(phase.bands, SHAPE, seed) for phase in BUILT_IN_SCHEDULES["RD"]]
    )
    thirds = np.diff(masks.astype(int), axis=0, prepend=0)
    assert set(np.unique(thirds)) == {0, 1}  # no phase removes a filter
    assert (thirds.sum(axis=1) == 1).all()
    assert (thirds.sum(axis=(2, 3)) > 70).all()  # each third mixes all bands
    assert (
        create_filter_mask(BUILT_IN_SCHEDULES["RD"][0].bands, SHAPE, seed + 1) != masks[0]
    ).any()


def test_built_in_schedules_add_bands_in_published_order():
    band_initials = {
        name: [
            "".join(band[0] for band in phase.bands or BANDS) for phase in BUILT_IN_SCHEDULES[name]
        ]
        for name in ("C2M", "F2M", "C-CF-CMF", "F-CF-CMF")
    }
    assert band_initials == {
        "C2M": ["l", "lm", "lmh"],
        "F2M": ["h", "mh", "lmh"],
        "C-CF-CMF": ["l", "lh", "lmh"],
        "F-CF-CMF": ["h", "lh", "lmh"],
    }


def test_filter_mask_selects_named_bands():
    assert create_filter_mask(("low", "high"), (3, 2, 2), 0).mean((1, 2)).tolist() == [1, 0, 1]
