"""Tests of the sensor model and of the threshold optimisation."""

from itertools import combinations_with_replacement

import mpmath
import numpy as np
import pytest
from scipy.stats import chisquare, norm

from stereodev.detection import Sensor, chernoff, error_probability, optimal_thresholds, sensor_pmfs
from stereodev.errors import InputError
from tests.detection.cases import REFERENCE_SUMS


def compute_chernoff_distance(sigma, thresholds, flip=0.0):
    return chernoff(*sensor_pmfs((0, 1), sigma, thresholds, flip)).distance


@pytest.mark.parametrize("case", [case for case in REFERENCE_SUMS if "sensor" in case])
def test_sensor_pmfs_match_reference_values(case):
    np.testing.assert_allclose(sensor_pmfs(**case["sensor"]), [case["p0"], case["p1"]], rtol=1e-13)


def test_sensor_pmfs_keep_precision_in_both_tails():
    p0, _ = sensor_pmfs(thresholds=[-21, -20, 20, 21])
    assert p0[[1, 3]] == pytest.approx([norm.sf(20) - norm.sf(21)] * 2, rel=1e-12, abs=0)


def test_log_pmfs_resolve_level_narrower_than_machine_epsilon():
    actual = Sensor((0, 1), 1, [0, 1e-20]).log_pmfs()[:, 1]
    assert actual == pytest.approx([-46.970640, -47.470640], abs=1e-6)


@pytest.mark.parametrize("start", [0.0, -0.7, 3.0, 25.0])
@pytest.mark.parametrize("width", [1e-14, 1e-9, 1e-5, 7e-4, 0.019, 0.021, 0.3])
def test_log_pmfs_of_narrow_levels_match_300_digit_reference(start, width):
    low, high = start, start + width
    with mpmath.workdps(300):
        expected = [
            float(mpmath.log(mpmath.ncdf(mpmath.mpf(high) - m) - mpmath.ncdf(mpmath.mpf(low) - m)))
            for m in (0, 1)
        ]
    assert Sensor((0, 1), 1, [low, high]).log_pmfs()[:, 1] == pytest.approx(expected, abs=1e-11)


def test_sensor_pmfs_reject_underflow_that_log_pmfs_avoid():
    low_noise = {"sigma": 0.012, "thresholds": [0.3, 0.5, 0.7]}
    with pytest.raises(InputError, match=r"^sigma.*underflow.*log_pmfs"):
        sensor_pmfs(**low_noise)
    result = error_probability(*Sensor(**low_noise).log_pmfs(), 10, log=True)
    assert result.log_error == pytest.approx(-5941.88, abs=0.005)
    assert sensor_pmfs(thresholds=[0.5, 60])[0][2] == 0  # Underflow under both hypotheses is valid.


def test_sample_messages_follows_sensor_pmfs():
    sensor = Sensor((2, -1), 2.0, [-2, -1, 0, 0, 1, 2, 3], flip=0.1)
    received = sensor.sample_messages(np.array([False, True]), 50_000, np.random.default_rng(0))
    for levels, pmf in zip(received, sensor.pmfs(), strict=True):
        assert chisquare(np.bincount(levels), 50_000 * pmf).pvalue > 0.001


@pytest.mark.parametrize("sigma", [0.1, 1, 5])
def test_one_bit_chernoff_distance_matches_closed_form(sigma):
    q = norm.sf(1 / (2 * sigma))
    assert compute_chernoff_distance(sigma, [0.5]) == pytest.approx(
        -np.log(4 * q * (1 - q)) / 2, rel=1e-10
    )


@pytest.mark.parametrize(("bits", "efficiency"), [(1, 2 / np.pi), (2, 0.8825), (3, 0.9655)])
def test_optimal_thresholds_reach_known_efficiency_at_low_snr(bits, efficiency):
    thresholds = optimal_thresholds(bits, sigma=50)
    assert compute_chernoff_distance(50, thresholds) * 8 * 50**2 == pytest.approx(
        efficiency, abs=1e-4
    )
    if bits == 2:
        assert (thresholds - 0.5) / 50 == pytest.approx([-0.9816, 0, 0.9816], abs=1e-4)


@pytest.mark.parametrize(("sigma", "flip"), [(1, 0.05), (0.5, 0.2), (1, 0.9)])
def test_optimal_thresholds_outperform_grid_search_on_noisy_channel(sigma, flip):
    grid = combinations_with_replacement(0.5 + sigma * np.linspace(-1.2, 1.2, 9), 3)
    best = max(compute_chernoff_distance(sigma, thresholds, flip) for thresholds in grid)
    assert (
        compute_chernoff_distance(sigma, optimal_thresholds(2, sigma=sigma, flip=flip), flip)
        >= best - 1e-9
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"thresholds": [0.6, 0.5, 1]}, "thresholds must not decrease"),
        ({"thresholds": [np.nan]}, "thresholds must not contain NaN"),
        ({"thresholds": [0, 1], "flip": 0.1}, "thresholds must have 2"),
        ({"thresholds": None}, "thresholds are required"),
        ({"sigma": 0}, "sigma must be"),
        ({"flip": 1.5}, "flip must be"),
        ({"means": [0, 1, 2]}, "means must be"),
    ],
)
def test_sensor_pmfs_error_names_invalid_argument(overrides, message):
    with pytest.raises(InputError, match=f"^{message}"):
        sensor_pmfs(**overrides)
