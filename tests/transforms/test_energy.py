import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from stereodev.config.filters import FilterSettings
from stereodev.evaluation.tuning import compute_filter_tuning
from stereodev.learning import binocular_energy
from stereodev.transforms.energy import compute_features, compute_phase_offsets


def sum_simple_cells(left, right, centre, omega, sigma, offset):
    """Return the paper's complex-cell response as a sum of four rectified, squared simple cells."""
    image_width = len(left)

    def filter_image(image, phase):
        total = 0
        for pixel, luminance in enumerate(image):
            x = (pixel - centre + image_width / 2) % image_width - image_width / 2
            gabor = np.exp(-(x**2) / (2 * sigma**2)) * np.sin(2 * np.pi * omega * x + phase)
            total += luminance * gabor / (np.sqrt(2 * np.pi) * sigma)
        return total

    phases = np.arange(4) * np.pi / 2
    return sum(max(filter_image(left, p) + filter_image(right, p + offset), 0) ** 2 for p in phases)


def test_default_energy_equals_sum_of_simple_cells():
    left, right = np.random.default_rng(0).random((2, 2, 62))
    energy = binocular_energy(left, right)
    assert energy.shape == (2, 35, 3, 10)
    for location, band, offset in np.ndindex(35, 3, 10):
        if (location + band + offset) % 5 == 0:
            cell = location * 62 / 35, 0.0625 * 2**band, 5 / 2**band, -offset / 9 * np.pi / 2
            expected = sum_simple_cells(left[1] - 0.5, right[1] - 0.5, *cell)
            assert energy[1, location, band, offset] == pytest.approx(expected, rel=1e-9)


def test_custom_energy_equals_sum_of_simple_cells():
    settings = FilterSettings(
        locations=4, phase_offsets=3, phase_span=2, phase_sign="positive", mean_luminance="kept"
    )
    left, right = np.random.default_rng(1).random((2, 1, 21))
    for (location, band, offset), cell in np.ndenumerate(
        binocular_energy(left, right, settings)[0]
    ):
        parameters = location * 21 / 4, 0.0625 * 2**band, 5 / 2**band, offset
        assert cell == pytest.approx(sum_simple_cells(left[0], right[0], *parameters), rel=1e-9)


@pytest.mark.parametrize("band", range(3))
@pytest.mark.parametrize("offset", range(10))
def test_grating_response_peaks_at_predicted_offset(band, offset):
    omega, x = 0.0625 * 2**band, np.arange(62)
    disparity = (offset / 9 * np.pi / 2) / (2 * np.pi * omega)  # δφ = -2πωd
    left, right = (0.5 + 0.4 * np.sin(2 * np.pi * omega * (x - d)) for d in (0, disparity))
    central_energy = binocular_energy([left], [right])[0, 17, band]
    assert central_energy.argmax() == offset


@given(st.integers(0, 999), st.floats(0.05, 1))
def test_energy_scales_with_squared_contrast_of_either_sign(seed, contrast):
    pair = np.random.default_rng(seed).uniform(-0.5, 0.5, (2, 3, 62))
    scaled = binocular_energy(*(0.5 - contrast * pair))
    np.testing.assert_allclose(scaled, contrast**2 * binocular_energy(*(0.5 + pair)), atol=1e-12)


@pytest.mark.parametrize("temperature", [1e-9, 0.001, 0.25])
def test_features_match_softmax_and_divisive_normalisation(temperature):
    left, right = np.random.default_rng(2).random((2, 5, 62))
    energy = binocular_energy(left, right)
    expected = {
        "softmax": softmax(energy / temperature, axis=-1),
        "divisive": energy / (temperature + energy.sum(-1, keepdims=True)),
    }
    for name, values in expected.items():
        features = compute_features(
            left, right, FilterSettings(normalisation=name, temperature=temperature)
        )
        np.testing.assert_allclose(features.transpose(3, 2, 0, 1), values, atol=1e-6)


def test_filter_tuning_equals_mean_over_white_noise():
    noise = 0.5 + np.random.default_rng(3).standard_normal((3000, 62))
    means = np.array(
        [binocular_energy(noise, np.roll(noise, d, axis=1)).mean((0, 1)) for d in range(4)]
    )
    expected = means / means.max(axis=(0, 2), keepdims=True)
    curves = compute_filter_tuning(np.arange(4), 62, FilterSettings())
    np.testing.assert_allclose(curves, expected, atol=0.02)
    assert compute_phase_offsets(FilterSettings())[-1] == -np.pi / 2


@pytest.mark.parametrize("right", [np.zeros((2, 61)), np.zeros(62), np.full((2, 62), np.nan)])
def test_binocular_energy_rejects_invalid_images(right):
    with pytest.raises(ValueError, match="left and right"):
        binocular_energy(np.zeros((2, 62)), right)
