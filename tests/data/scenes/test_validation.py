"""Test the validation of disparity maps against images, and the fixes that its errors suggest."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter, zoom

from stereodev.data.scenes.pairs import StereoPair, compute_visibility, load_motorcycle
from stereodev.data.scenes.validation import DisparityUnits, validate_geometry
from stereodev.errors import InputError
from tests.synthetic_scene import generate_scene


@pytest.fixture(scope="module")
def motorcycle():
    return load_motorcycle()


@pytest.fixture(scope="module")
def pair(motorcycle):
    """Return a 200-column crop of the motorcycle scene, which is faster to validate."""
    return crop_pair(motorcycle, np.s_[:, 250:450])


def crop_pair(pair, region):
    left, right, disparity = pair.left[region], pair.right[region], pair.disparity[region]
    return StereoPair(pair.name, left, right, disparity, compute_visibility(disparity))


def validate_pair(pair, scale=1, mask=None, **overrides):
    pair = pair._replace(**overrides)
    mask = np.ones(pair.left.shape, bool) if mask is None else mask
    validate_geometry(pair.left, pair.right, pair.disparity, mask, DisparityUnits(scale))


def compute_right_view_map(pair):
    row, column = np.nonzero(pair.visible)
    values = pair.disparity[row, column]
    disparity = np.full_like(pair.disparity, np.nan)
    disparity[row, np.round(column - values).astype(int)] = values
    return disparity


def sample_noise(pair, standard_deviation):
    return np.random.default_rng(0).normal(0, standard_deviation, pair.left.shape)


def apply_vergence(pair, shift):
    """Return the images and disparity map of `pair`, with all disparities reduced by `shift`."""
    disparity = pair.disparity[:, shift:] - shift
    return {"left": pair.left[:, shift:], "right": pair.right[:, :-shift], "disparity": disparity}


def upscale_pair(pair, factor):
    pair = crop_pair(pair, np.s_[:150])
    return {
        "left": zoom(pair.left, factor, grid_mode=True, mode="reflect"),
        "right": zoom(pair.right, factor, grid_mode=True, mode="reflect"),
        "disparity": factor * np.kron(pair.disparity, np.ones((factor, factor))),
    }


def simulate_laser_scan(pair):
    noisy = pair.disparity + sample_noise(pair, 0.3) + gaussian_filter(sample_noise(pair, 15), 10)
    return np.where(sample_noise(pair, 1)[::-1] > 0.8, noisy, np.nan)


VALID_CASES = {
    "masked": lambda p: {"mask": p.visible},
    "noisy": lambda p: {"right": p.right + sample_noise(p, 0.05)},
    "different exposure": lambda p: {"right": 0.5 * p.right**2},
    "vertical offset of one row": lambda p: {"right": np.roll(p.right, 1, axis=0)},
    "blurred": lambda p: {"left": gaussian_filter(p.left, 3), "right": gaussian_filter(p.right, 3)},
    "rounded map": lambda p: {"disparity": p.disparity.round()},
    "sparse map": lambda p: {"disparity": np.where(sample_noise(p, 1) > 2, p.disparity, np.nan)},
    "laser scan": lambda p: {"disparity": simulate_laser_scan(p)},
    "dilated foreground": lambda p: {
        "disparity": maximum_filter(np.nan_to_num(p.disparity), 3) + 0 * p.disparity
    },
    "both signs": lambda p: apply_vergence(p, 35),
    "all negative": lambda p: apply_vergence(p, 62),
}
# Keyed by the expected error message.
INVALID_CASES = {
    "eyes are swapped; exchange the `left` and `right` files.$": lambda p: {
        "left": p.right,
        "right": p.left,
    },
    "eyes are swapped.*set `scale` to 4.$": lambda p: {
        "left": p.right,
        "right": p.left,
        "disparity": 4 * p.disparity,
    },
    "at scale 1 .*set `scale` to 256.$": lambda p: {"disparity": 256 * p.disparity},
    "at scale 256 .*set `scale` to 1.$": lambda p: {"disparity": p.disparity / 256, "scale": 256},
    "at scale 4 .*set `scale` to 3.$": lambda p: {"disparity": p.disparity * 3 / 4, "scale": 4},
    "set `scale` to 1.1.$": lambda p: {"disparity": 1.1 * p.disparity},
    "at scale 2.96 .*set `scale` to 3.$": lambda p: {
        "disparity": np.round(3 * p.disparity) / 2.96,
        "scale": 2.96,
    },
    "wrong sign.*; set `scale` to -1.$": lambda p: {"disparity": -p.disparity},
    "wrong sign.*; set `scale` to -4.$": lambda p: {"disparity": -4 * p.disparity},
    "wrong sign.*exchange the images and their maps": lambda p: {
        "left": p.right,
        "right": p.left,
        "disparity": compute_right_view_map(p),
    },
    "belongs to the right image": lambda p: {"disparity": compute_right_view_map(p)},
    "upside down": lambda p: {"disparity": p.disparity[::-1]},
    r"set `offset` to -(1\.[89]|2\.0)": lambda p: {"disparity": p.disparity + 2},
    "white where occluded under `occlusions`": lambda p: {"mask": ~p.visible},
    r"contains depths.* 1e\+03 divided": lambda p: {"disparity": 1000 / p.disparity},
    r"contains depths.* 1e\+05 divided": lambda p: {"disparity": np.round(1e5 / p.disparity)},
    "disparities and not depths": lambda p: {"disparity": 1000 / (p.disparity + 31)},
    "at any scale": lambda p: {"disparity": 2 * p.disparity**0.8},
    "show one scene": lambda p: {"right": p.right[::-1]},
    "images are identical": lambda p: {"right": p.left},
    "right image has no contrast": lambda p: {"right": 0 * p.right},
    "at least 200 known pixels, got 0": lambda p: {"disparity": np.nan * p.disparity},
}


def test_validation_accepts_default_scene(motorcycle):
    validate_pair(motorcycle)


def test_validation_accepts_upscaled_scene(motorcycle):
    """Check that a scene of almost 3,000 columns, which has tripled tolerances, is accepted."""
    validate_pair(motorcycle, **upscale_pair(motorcycle, 4))


@pytest.mark.parametrize("case", VALID_CASES)
def test_validation_accepts_degraded_scene(pair, case):
    validate_pair(pair, **VALID_CASES[case](pair))


@pytest.mark.parametrize("message", INVALID_CASES)
def test_validation_reports_cause_of_mismatch(pair, message):
    with pytest.raises(InputError, match=message):
        validate_pair(pair, **INVALID_CASES[message](pair))


def test_validation_suggests_scale_and_offset_together(motorcycle):
    """Use 300 columns, because on the crop `pair` the validation suggests only a scale."""
    pair = crop_pair(motorcycle, np.s_[:, 200:500])
    with pytest.raises(InputError, match=r"`scale` to 4 and `offset` to (3\.9|4\.[01])"):
        validate_pair(pair, disparity=4 * (pair.disparity - 4))


def test_validation_rejects_map_with_offset_in_upper_rows(motorcycle):
    disparity = motorcycle.disparity + 3 * (np.arange(500) < 200)[:, None]
    with pytest.raises(InputError, match="does not match"):
        validate_pair(motorcycle, disparity=disparity)


@pytest.mark.parametrize("shift", [-5, 1, 12])
def test_validation_prefers_declared_convention_for_single_plane(shift):
    scene = generate_scene(height=32, width=96)
    right = np.roll(scene.left, -shift, axis=1)
    scene = scene._replace(right=right, disparity=np.full(right.shape, float(shift)))
    validate_pair(scene)
    with pytest.raises(InputError, match="swapped" if shift > 0 else "set `scale` to -1"):
        validate_pair(scene, left=scene.right, right=scene.left)


def test_validation_rejects_right_view_map_that_differs_only_at_depth_edges():
    scene = generate_scene()
    disparity = compute_right_view_map(scene)
    assert np.nanmean(np.abs(disparity - scene.disparity)) < 0.5
    with pytest.raises(InputError, match="belongs to the right image"):
        validate_pair(scene, disparity=disparity)


def test_validation_rejects_depth_map_that_fits_within_one_pixel():
    scene = generate_scene(height=32, width=256)
    steps = np.tile([0, 1, 0, 0, 1, 1, 1, 0], 4)
    right = np.array([np.roll(scene.left[y], -20 - step) for y, step in enumerate(steps)])
    disparity = np.broadcast_to(20.0 + steps[:, None], right.shape) + sample_noise(scene, 0.01)
    validate_pair(scene, right=right, disparity=disparity)
    for constant in (420, 5000):
        with pytest.raises(InputError, match="contains depths"):
            validate_pair(scene, right=right, disparity=constant / disparity)


def test_suggested_scale_is_unbiased_by_foreground_lattice(pair):
    """Check that the suggested scale is correct when the edges of foreground bars are mislabelled.

    The edge pixels have the foreground's disparity in the images, but the background's disparity in
    the map.
    """
    is_bar = (np.arange(pair.left.shape[1]) % 12 < 4) & (np.arange(500) < 250)[:, None]
    disparity_step = 3
    images = {"left": np.where(is_bar, 1, pair.left), "right": pair.right.copy()}
    images["right"][:250] = np.roll(pair.left[:250], -20, axis=1)
    images["right"][np.roll(is_bar, -20 - disparity_step, axis=1)] = 1
    is_bar_interior = is_bar & np.roll(is_bar, 1, axis=1) & np.roll(is_bar, -1, axis=1)
    disparity = pair.disparity.copy()
    disparity[:250] = 20 + disparity_step * is_bar_interior[:250]
    validate_pair(pair, **images, disparity=disparity)
    with pytest.raises(InputError, match=r"set `scale` to 3\.$"):
        validate_pair(pair, **images, disparity=3 * disparity)


@settings(max_examples=5)
@given(
    top=st.integers(0, 400),
    height=st.integers(40, 100),
    start=st.integers(0, 400),
    width=st.integers(250, 341),
)
def test_validation_accepts_random_crop(motorcycle, top, height, start, width):
    validate_pair(crop_pair(motorcycle, np.s_[top : top + height, start : start + width]))


@settings(max_examples=6)
@given(scale=st.floats(0.01, 300), sign=st.sampled_from([1, -1]), offset=st.floats(-3, 3))
def test_suggested_units_converge_to_ground_truth(scale, sign, offset):
    scene = generate_scene(height=48, width=128)
    stored, units = sign * scale * (scene.disparity - offset), DisparityUnits()
    for _ in range(3):
        labels = stored / units.scale + units.offset
        try:
            validate_geometry(scene.left, scene.right, labels, scene.visible, units)
        except InputError as error:
            suggestions = re.findall(r"`(scale|offset)` to (-?[\d.]*\d)", str(error))
            assert suggestions, error
            units = units._replace(**{key: float(value) for key, value in suggestions})
        else:
            assert np.median(np.abs(labels - scene.disparity)) < 0.5
            return
    pytest.fail(f"the scene is still rejected with {units}")
