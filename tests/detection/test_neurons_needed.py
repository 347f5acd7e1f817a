"""Tests of `neurons_needed`, `error_floor` and `best_thresholds` on parametric populations."""

import numpy as np
import pytest
from scipy.stats import binom, norm, poisson

from stereodev.detection import (
    Sensor,
    Tuning,
    best_thresholds,
    error_floor,
    neurons_needed,
    poisson_population,
    population_error,
    recorded_population,
    sensor_pmfs,
    shared_noise_population,
)
from stereodev.errors import InputError
from tests.detection.cases import compute_brute_force_reference

SHARED_NOISE_POPULATION = shared_noise_population(Sensor(thresholds=[0.5]), 1, 0.1)


def test_neurons_needed_matches_closed_form_for_poisson_copies():
    n = np.arange(1, 400)
    count_thresholds = np.floor(n / np.log(1.1))
    errors = (poisson.sf(count_thresholds, 10 * n) + poisson.cdf(count_thresholds, 11 * n)) / 2
    assert neurons_needed(poisson_population([10], [11]), 0.01).n == n[errors <= 0.01][0]


@pytest.mark.parametrize(
    ("factory", "error"),
    [
        (Tuning().poisson, 1e-3),
        (Tuning().gaussian, 1e-9),
        (SHARED_NOISE_POPULATION.replace_sensor_count, 0.06),
    ],
)
def test_neurons_needed_returns_minimum_count(factory, error):
    n = neurons_needed(factory, error).n
    assert population_error(factory(n)).log_error <= np.log(error)
    assert population_error(factory(n - 1)).log_error > np.log(error)


def test_error_floor_equals_limit_under_shared_noise():
    floor = norm.logsf(0.5 / np.sqrt(0.1))
    assert error_floor(SHARED_NOISE_POPULATION) == pytest.approx(floor)
    assert (
        0
        < population_error(SHARED_NOISE_POPULATION.replace_sensor_count(10**6)).log_error - floor
        < 1e-4
    )
    assert error_floor(Tuning().correlated(5, jitter=0.05)) == pytest.approx(norm.logsf(2))
    assert error_floor(Tuning().correlated(5, correlation=0.5)) == -np.inf
    fully_correlated = shared_noise_population(Sensor(thresholds=[0.2], flip=0.1), 201, 1)
    assert error_floor(fully_correlated) == pytest.approx(
        population_error(fully_correlated).log_error
    )


@pytest.mark.parametrize(
    ("population", "max_count", "reason"),
    [
        (SHARED_NOISE_POPULATION, None, "shared noise keeps the error above 0.0569"),
        (Tuning(peak=0).poisson, 50, "the neurons respond alike to both stimuli"),
        (Tuning().poisson, 50, "50 neurons are too few"),
    ],
)
def test_neurons_needed_reports_reason_for_unreachable_target(population, max_count, reason):
    needed = neurons_needed(population, 0.01, most=max_count)
    assert (needed.n, needed.reason) == (None, reason)


def test_error_floor_rejects_recording():
    with pytest.raises(InputError, match=r"^population must be a model"):
        error_floor(recorded_population(np.eye(6), np.eye(6) + 1))


@pytest.mark.parametrize(("n", "prior1"), [(1, 0.2), (2, 0.5), (7, 0.5), (10, 0.3), (200, 0.5)])
def test_best_thresholds_matches_grid_search_for_one_bit(n, prior1):
    thresholds, votes = np.linspace(-1, 2.5, 3501)[:, None], np.arange(n)
    false_alarms = binom.sf(votes, n, norm.sf(thresholds))
    misses = binom.cdf(votes, n, norm.sf(thresholds - 1))
    grid_minimum = np.log(np.min((1 - prior1) * false_alarms + prior1 * misses))
    optimum = best_thresholds(1, n, prior1=prior1)
    assert grid_minimum - 1e-3 < optimum.log_error <= grid_minimum + 1e-9
    assert (optimum.gain == 0) == (n == 7)


def test_best_thresholds_is_local_optimum_for_two_bits():
    def compute_log_error(thresholds):
        return compute_brute_force_reference(
            *sensor_pmfs((2, 5), 2, np.sort(thresholds), 0.02), 4, 0.4
        )[0]

    optimum = best_thresholds(2, 4, (2, 5), 2, 0.02, 0.4)
    gain = 1 - np.exp(
        compute_log_error(optimum.thresholds) - compute_log_error(optimum.limit_thresholds)
    )
    assert optimum.gain == pytest.approx(gain) and gain > 0.001
    for perturbation in np.random.default_rng(0).normal(0, 0.4, (300, 3)):
        assert compute_log_error(optimum.thresholds + perturbation) >= optimum.log_error - 1e-7
