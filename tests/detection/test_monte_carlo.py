from functools import partial

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from stereodev.detection import Sensor, decide, importance_sample, simulate_error
from stereodev.errors import InputError
from tests.detection.cases import compute_brute_force_reference

NOISY_SENSOR = Sensor(thresholds=[-0.5, 0.5, 1.5], flip=0.05)
ONE_BIT_SENSOR = Sensor(thresholds=[0.5])
REPEAT_COUNT, CONFIDENCE = 300, 0.8


@pytest.mark.parametrize(
    ("sampler", "sensor", "n", "prior1"),
    [
        ("plain", NOISY_SENSOR, 3, 0.3),
        ("plain", ONE_BIT_SENSOR, 2, 0.5),
        ("importance", NOISY_SENSOR, 30, 0.3),
        ("importance", ONE_BIT_SENSOR, 1000, 0.5),  # Pe is below 1e-35
    ],
)
def test_intervals_have_nominal_coverage(sampler, sensor, n, prior1):
    exact = compute_brute_force_reference(*sensor.pmfs(), n, prior1)[0]
    estimate_error = partial(importance_sample, *sensor.pmfs())
    if sampler == "plain":
        estimate_error = partial(simulate_error, sensor)
    estimates = [estimate_error(n, prior1, 2000, CONFIDENCE, seed) for seed in range(REPEAT_COUNT)]
    covered_count = sum(estimate.log_low <= exact <= estimate.log_high for estimate in estimates)
    min_count, max_count = binom.interval(0.999, REPEAT_COUNT, CONFIDENCE)
    assert min_count <= covered_count <= max_count


@pytest.mark.parametrize("n", [1, 999])
def test_simulate_error_returns_clopper_pearson_interval(n):
    estimate = simulate_error(ONE_BIT_SENSOR, n, trials=200, seed=0)
    expected = binomtest(round(200 * np.exp(estimate.log_error)), 200).proportion_ci()
    assert np.exp([estimate.log_low, estimate.log_high]) == pytest.approx(tuple(expected))


def test_decide_breaks_ties_uniformly():
    decisions = decide(Sensor(thresholds=[0.5], flip=0.5), np.zeros((100, 100)), 3, seed=0)
    assert decisions.shape == (100, 100)
    assert decisions.mean() == pytest.approx(0.5, abs=0.02)


def test_importance_sample_interval_covers_unsampled_outcomes():
    p0, p1 = [1 - 1e-6, 1e-6], [0.5, 0.5]
    exact = compute_brute_force_reference(p0, p1, 2, 0.01)[0]
    for seed in range(10):
        estimate = importance_sample(p0, p1, 2, 0.01, trials=20, seed=seed)
        assert estimate.log_low <= exact <= estimate.log_high


def test_samplers_return_zero_error_for_deterministic_decisions():
    assert importance_sample([1, 0], [0, 1], 3).log_high == -np.inf
    for sensor, prior1 in [
        (ONE_BIT_SENSOR, 1),
        (Sensor(sigma=1e-3, thresholds=[0.5], flip=1), 0.5),
    ]:
        assert simulate_error(sensor, 3, prior1, trials=500, seed=0).log_error == -np.inf


@pytest.mark.parametrize("arguments", [{"n": 0}, {"trials": 1}, {"confidence": 1}, {"prior1": 2}])
def test_samplers_reject_invalid_arguments(arguments):
    for estimate_error in (
        partial(simulate_error, ONE_BIT_SENSOR),
        partial(importance_sample, *ONE_BIT_SENSOR.pmfs()),
    ):
        with pytest.raises(InputError, match=f"^{next(iter(arguments))} must"):
            estimate_error(**{"n": 3} | arguments)
