"""Test the energy filters' disparity tuning and the argument validation of `disparity_tuning`."""

from functools import partial

import numpy as np
import pytest

from stereodev.config.filters import FilterSettings
from stereodev.errors import InputError
from stereodev.learning import binocular_energy, disparity_tuning

DISPARITIES = np.linspace(-8, 8, 161)
# The envelopes are wide, so only the carrier determines the peak's position.
NARROW_BAND = {"frequencies": [0.05, 0.1, 0.2], "sigmas": [12, 10, 6], "locations": 8}


def compute_tuning_curves(anti_correlated=False, **settings):
    """Return tuning curves of shape (disparities, bands, offsets), averaged over locations."""
    compute_energy = partial(binocular_energy, settings=FilterSettings(**NARROW_BAND, **settings))
    return disparity_tuning(compute_energy, DISPARITIES, 127, anti_correlated, pairs=200).mean(
        axis=1
    )


def test_preferred_disparity_is_position_shift_plus_phase():
    shifts, phases = np.array([-2, 0.5]), np.linspace(np.pi / 2, -np.pi / 2, 5)
    curves = compute_tuning_curves(phase_sign="both", phase_offsets=5, position_shifts=list(shifts))
    expected = shifts[:, None] - phases / (2 * np.pi * 0.1)
    np.testing.assert_allclose(DISPARITIES[curves[:, 1].argmax(0)], expected.ravel(), atol=0.15)


def test_preferred_disparity_range_scales_with_wavelength():
    preferred = DISPARITIES[compute_tuning_curves(phase_sign="both").argmax(0)]
    np.testing.assert_allclose(np.ptp(preferred, axis=1), [10, 5, 2.5], rtol=0.08)
    assert FilterSettings(**NARROW_BAND, phase_sign="both").preferred_range == pytest.approx(
        (-5, 5)
    )


def test_anti_correlated_dots_invert_tuning():
    correlated, inverted = (
        compute_tuning_curves()[:, 1, 3],
        compute_tuning_curves(anti_correlated=True)[:, 1, 3],
    )
    assert np.corrcoef(correlated, inverted)[0, 1] < -0.99


@pytest.mark.parametrize("value", [0.5, -1, "False", None, [True], np.array([True, False])])
def test_disparity_tuning_rejects_non_boolean_anti_correlated(value):
    with pytest.raises(InputError, match="anti_correlated must be True or False"):
        disparity_tuning(binocular_energy, [0], anti_correlated=value)


@pytest.mark.parametrize("value", [True, False, np.True_, np.False_, 1, 0])
def test_disparity_tuning_accepts_python_numpy_and_integer_booleans(value):
    difference = disparity_tuning(lambda a, b: np.abs(a - b), [0], anti_correlated=value)
    np.testing.assert_allclose(difference, float(value), atol=1e-9)


def test_disparity_tuning_rejects_zero_pairs():
    with pytest.raises(InputError, match="pairs and retina must be >= 1"):
        disparity_tuning(binocular_energy, [0], pairs=0)


def test_exponent_is_applied_to_energy():
    left, right = np.random.default_rng(0).random((2, 5, 62))
    cubed = binocular_energy(left, right, FilterSettings(exponent=3))
    np.testing.assert_allclose(cubed, binocular_energy(left, right) ** 3)
