"""Tests of each population type against reference values, brute force and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stereodev.detection import (
    Sensor,
    Tuning,
    UnprovenError,
    chernoff,
    discrete_population,
    error_probability,
    gaussian_population,
    hard_information,
    poisson_population,
    population_chernoff,
    population_equivocation,
    population_error,
    population_information,
    shared_noise_population,
    simulate_population,
    soft_information,
)
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.bracket import compute_contour_errors
from stereodev.detection.solvers.shared_bracket import compute_bracketed_error
from stereodev.detection.solvers.solver import build_error_probability
from stereodev.errors import InputError
from tests.detection.population_cases import (
    CASE_SAMPLERS,
    REFERENCE_ROUNDING,
    REFERENCES,
    build_reference_population,
)

ONE_BIT_SENSOR = Sensor(thresholds=[0.5])
RANDOM_GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)


def assert_within_error_bound(result, log_expected, max_rel_error=1e-3):
    assert result.rel_error <= max_rel_error
    if result.log_error != log_expected:
        assert (
            abs(np.expm1(result.log_error - log_expected)) <= result.rel_error + REFERENCE_ROUNDING
        )


def compute_error(population, prior1=0.5):
    return np.exp(population_error(population, prior1).log_error)


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: case["kind"])
def test_population_error_and_simulation_match_reference_values(case):
    population, expected = build_reference_population(case), case["log_error"]
    result = population_error(population, case["prior1"])
    assert abs(np.expm1(result.log_error - expected)) <= result.rel_error < 1e-3
    assert expected < -population_chernoff(population).distance
    estimate = simulate_population(population, case["prior1"], 5000, confidence=0.999, seed=0)
    assert estimate.log_low <= expected <= estimate.log_high
    assert estimate.log_high - estimate.log_low < 0.5 or expected < -16


@pytest.mark.parametrize("kind", CASE_SAMPLERS)
@settings(max_examples=25)
@given(RANDOM_GENERATORS)
def test_population_error_and_equivocation_match_brute_force(kind, rng):
    population, prior1, expected = CASE_SAMPLERS[kind](rng)
    assert_within_error_bound(population_error(population, prior1), expected[0])
    if len(expected) > 1:
        assert population_equivocation(population, prior1) == pytest.approx(expected[3], abs=1e-8)


@settings(max_examples=20)
@given(RANDOM_GENERATORS)
def test_contour_bounds_contain_brute_force_result_for_poisson_neurons(rng):
    population, prior1, expected = CASE_SAMPLERS["poisson"](rng)
    arm = Arm(population, prior1)
    assert_within_error_bound(
        build_error_probability(arm, "contour", compute_contour_errors(arm, 5e-4)), expected[0]
    )


@settings(max_examples=6)
@given(RANDOM_GENERATORS)
def test_shared_noise_bracket_contains_brute_force_result(rng):
    population, prior1, expected = CASE_SAMPLERS["shared"](rng)
    assert_within_error_bound(
        compute_bracketed_error(population, prior1), expected[0], max_rel_error=0.01
    )


def test_large_shared_noise_population_bounds_error_but_information_raises_unproven_error():
    sensor = Sensor(thresholds=np.linspace(-1, 2, 7))
    population = shared_noise_population(sensor, 10**5, 0.1)
    result = population_error(population)
    unquantised = stats.norm.logsf(0.5 / np.sqrt(0.1 + 0.9e-5))
    assert result.rel_error < 1e-6 < result.log_error - unquantised < 1e-4
    with pytest.raises(UnprovenError, match="too many outcomes"):
        population_information(population)


def test_discrete_population_matches_identical_sensor_functions():
    pmfs = Sensor(thresholds=[-0.5, 0.5, 1.5], flip=0.05).pmfs()
    population = discrete_population([(*pmfs, 30), (*pmfs, 11), ([1, 0], [0, 1], 0)])
    assert population_error(population, 0.3) == error_probability(*pmfs, 41, 0.3)
    assert population_information(population, 0.3) == hard_information(*pmfs, 41, 0.3)
    assert population_information(population, 0.3, "responses") == soft_information(*pmfs, 41, 0.3)
    assert population_chernoff(population).distance == pytest.approx(41 * chernoff(*pmfs).distance)


def test_poisson_population_matches_equivalent_discrete_population():
    rates = np.array([[2.0, 0.4, 5.0, 0.0], [3.0, 0.1, 5.5, 0.2]])
    poisson = poisson_population(*rates, [6, 2, 9, 1])
    pmfs = stats.poisson.pmf(np.arange(45), rates.T[:, :, None])
    discrete = discrete_population([(*pmfs, n) for pmfs, n in zip(pmfs, [6, 2, 9, 1], strict=True)])
    for between in ("decisions", "responses"):
        actual, expected = (population_information(p, 0.3, between) for p in (poisson, discrete))
        assert actual.log_deficit == pytest.approx(
            expected.log_deficit, abs=actual.rel_error + expected.rel_error
        )
    assert vars(population_chernoff(poisson)) == pytest.approx(vars(population_chernoff(discrete)))


@pytest.mark.parametrize("max_rate", [10.0, 0.002], ids=["dense", "sparse"])
def test_large_poisson_population_matches_simulation(max_rate):
    rng = np.random.default_rng(0)
    rates = max_rate * rng.random(8000)
    population = poisson_population(rates, rates * rng.lognormal(0, 0.04 / max_rate**0.5, 8000))
    result = population_error(population)
    estimate = simulate_population(population, trials=1000, confidence=0.999, seed=0)
    assert estimate.log_low < result.log_error < estimate.log_high
    assert result.rel_error < 1e-3


def test_gaussian_equivocation_and_chernoff_match_quadrature():
    population, x = gaussian_population(0, 1, 1, 4), np.linspace(-30, 30, 60_001)
    log_a, log_b = stats.norm.logpdf(x), stats.norm.logpdf(x, 1, 2)
    distances = [-np.log(np.exp((1 - s) * log_a + s * log_b).sum() / 1000) for s in np.r_[0:1:201j]]
    assert population_chernoff(population).distance == pytest.approx(max(distances), rel=1e-4)
    log_a, log_b = log_a + np.log(0.7), log_b + np.log(0.3)
    equivocation = (
        sum(
            np.exp(log_joint) @ (np.logaddexp(log_a, log_b) - log_joint)
            for log_joint in (log_a, log_b)
        )
        / 1000
    )
    assert population_equivocation(population, 0.3) == pytest.approx(np.log(equivocation), abs=1e-8)


def test_replicated_gaussian_matches_explicit_population_and_simulation():
    copies = gaussian_population([0, 0], [1, 0.3], [1, 1], [2, 0.7]).replicate_neurons(7)
    explicit = gaussian_population(np.zeros(14), [1, 0.3] * 7, np.ones(14), [2, 0.7] * 7)
    assert compute_error(copies) == pytest.approx(compute_error(explicit), rel=1e-6)
    estimate = simulate_population(copies, seed=0)
    assert np.exp(estimate.log_error) == pytest.approx(compute_error(copies), rel=0.03)


ONES, Q = np.ones((2, 2)), stats.norm.sf
CROSSING = np.sqrt(8 * np.log(2) / 3)  # The densities of N(0, 1) and N(0, 4) are equal at this x.


@pytest.mark.parametrize(
    ("population", "expected"),
    [
        (poisson_population([0, 0], [0, 0]), 0.5),
        (poisson_population([0, 3], [2, 3]), np.exp(-2) / 2),
        (poisson_population([0, 1], [1, 0]), np.exp(-1) / 2),
        (poisson_population([5], [9], [0]), 0.5),
        (discrete_population([([1, 0], [0, 1], 1), ([0.6, 0.4], [0.4, 0.6], 3)]), 0),
        (gaussian_population([0, 7], [1, 7], np.diag([1, 0])), Q(0.5)),
        (gaussian_population([0, 7], [1, 8], np.diag([1, 0])), 0),
        (gaussian_population([0, 0], [1, 1], ONES), Q(0.5)),
        (gaussian_population([0, 0], [1, 2], ONES), 0),
        (gaussian_population([0, 0], [0, 0], ONES, np.eye(2)), 0),
        (gaussian_population([0, 0], [0, 0], ONES, [[1, -1], [-1, 1]]), 0),
        (gaussian_population([0, 0], [0, 0], ONES, 4 * ONES), Q(CROSSING) + 0.5 - Q(CROSSING / 2)),
        (gaussian_population([0, 0], [0, 0], 0 * ONES), 0.5),
        (shared_noise_population(ONE_BIT_SENSOR, 15, 0), stats.binom.sf(7, 15, Q(0.5))),
        (shared_noise_population(ONE_BIT_SENSOR, 15, 1), Q(0.5)),
        (shared_noise_population(Sensor(thresholds=[0.5], flip=0.5), 15, 0.3), 0.5),
        (
            shared_noise_population(Sensor(thresholds=[0.5], flip=0.2), 3, 1),
            Q(0.5) * 0.896 + Q(-0.5) * 0.104,
        ),
        (shared_noise_population(Sensor(), 10, 0.2), Q(0.5 / np.sqrt(0.28))),
    ],
)
def test_population_error_matches_closed_form_in_degenerate_cases(population, expected):
    assert compute_error(population) == pytest.approx(expected, rel=1e-8, abs=0)
    assert compute_error(population, 0) == compute_error(population, 1) == 0
    assert population_information(population).nats <= np.log(2)
    assert np.exp(simulate_population(population, seed=0).log_error) == pytest.approx(expected, 0.1)


def test_gaussian_error_equals_smaller_prior_for_constant_decision():
    assert compute_error(gaussian_population(0, 0, 1, 4), 0.99) == pytest.approx(0.01, rel=1e-12)
    assert compute_error(gaussian_population(0, 0, 4, 1), 0.01) == pytest.approx(0.01, rel=1e-12)


def test_gaussian_population_resolves_large_variance_ratio():
    mixing = np.array([[1, 0.5], [0.2, 1]])
    mixed = gaussian_population([0, 0], [0, 0], mixing @ mixing.T, mixing * [1, 1e-6] @ mixing.T)
    crossing = np.sqrt(np.log(1e6) / (1e6 - 1))
    assert_within_error_bound(
        population_error(mixed), np.log(0.5 - Q(crossing) + Q(1e3 * crossing))
    )


def test_nearly_singular_covariance_raises_unproven_error():
    nearly_singular = [[1, 1 - 1e-13], [1 - 1e-13, 1]]
    population = gaussian_population([0, 0], [0, 2e-6], nearly_singular)
    for function in (population_error, population_equivocation):
        with pytest.raises(UnprovenError, match="rounding alone"):
            function(population)


@pytest.mark.parametrize(("neuron_count", "source_count"), [(30, 29), (300, 40), (200, 199)])
def test_low_rank_gaussian_population_matches_latent_sources(neuron_count, source_count):
    mixing = np.random.default_rng(0).standard_normal((neuron_count, source_count))
    covariance, zeros, ones = mixing @ mixing.T, np.zeros(source_count), np.ones(source_count)
    mixed = gaussian_population(mixing @ zeros, mixing @ ones / 4, covariance, 1.2 * covariance)
    assert compute_error(mixed) == pytest.approx(
        compute_error(gaussian_population(zeros, ones / 4, ones, 1.2 * ones))
    )


@pytest.mark.parametrize(("correlation", "jitter"), [(0, 0), (0.3, 0), (0.3, 0.1), (1, 0.1)])
def test_correlated_tuning_matches_explicit_covariance(correlation, jitter):
    tuning = Tuning()
    rates = tuning.compute_rates(40)
    deviations, slopes = np.sqrt(rates.mean(axis=0)), (rates[1] - rates[0]) / tuning.step
    covariance = np.outer(deviations, deviations) * (correlation + (1 - correlation) * np.eye(40))
    if correlation == 1:  # Only the jitter then limits the sensitivity.
        expected = Q(tuning.step / jitter / 2)
    else:
        expected = compute_error(
            gaussian_population(*rates, covariance + jitter**2 * np.outer(slopes, slopes))
        )
    assert compute_error(tuning.correlated(40, correlation, jitter)) == pytest.approx(
        expected, rel=1e-9
    )


INDEFINITE_MATRIX = [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (poisson_population, ([1, -2], [1, 2]), r"rates0 must be from 0.*-2 at index \[1\]"),
        (poisson_population, ([1, 2], [1, np.nan]), r"rates1 must not contain NaN.*\[1\]"),
        (poisson_population, ([1, 2], [1, np.inf]), "rates1 must be from"),
        (poisson_population, ([1, 2], [1, 2, 3]), "rates1 must have the shape of rates0"),
        (poisson_population, ([], []), "rates0 must be a flat list"),
        (poisson_population, ([1j], [2]), "rates0 must be a list of numbers"),
        (poisson_population, ([1], [2], [0.5]), "counts must be integers"),
        (poisson_population, ([1], [2], [1, 1]), "counts must have the shape"),
        (gaussian_population, ([0, 0], [1], np.eye(2)), "mean1 must have the shape"),
        (gaussian_population, ([0, 0], [1, 1], np.eye(3)), r"cov0 must be of shape \(2, 2\)"),
        (gaussian_population, ([0, 0], [1, 1], [[1, 0.5], [0, 1]]), "cov0 must be symmetric"),
        (gaussian_population, ([0, 0], [1, 1], ONES, [[1, 2], [2, 1]]), "cov1 must be positive"),
        (gaussian_population, ([0] * 3, [1] * 3, INDEFINITE_MATRIX), "cov0 must be positive"),
        (gaussian_population, ([0] * 3, [1] * 3, [0] * 3, INDEFINITE_MATRIX), "cov1 must be pos"),
        (gaussian_population, ([0, 0], [1, 1], -np.eye(2)), "cov0's diagonal must be from 0"),
        (gaussian_population, ([0, 0], [1, 1], np.nan * ONES), "cov0 must not contain NaN"),
        (discrete_population, ([],), "groups must contain"),
        (discrete_population, ([([1], [1])],), r"groups\[0\] must be \(p0, p1, count\)"),
        (discrete_population, ([([1], [1], 1), ([1], [2], 1)],), r"groups\[1\]: p1 must sum"),
        (discrete_population, ([([1], [1], -1)],), r"groups\[0\]: count must be"),
        (shared_noise_population, (ONE_BIT_SENSOR, 5, 1.1), "correlation must be"),
        (shared_noise_population, (ONE_BIT_SENSOR, 0, 0.1), "n must be"),
        (shared_noise_population, (ONE_BIT_SENSOR.pmfs(), 5, 0.1), "sensor must be"),
        (population_error, (ONE_BIT_SENSOR,), "population must come from"),
        (population_error, (Tuning().poisson(3), 2), "prior1 must be"),
        (population_information, (Tuning().poisson(3), 0.5, "soft"), "between must be one of"),
        (Tuning, (0,), "step must be"),
        (Tuning(baseline=0).gaussian, (3,), "baseline must be above 0"),
    ],
)
def test_input_error_names_invalid_argument(function, arguments, message):
    with pytest.raises(InputError, match=f"^{message}"):
        function(*arguments)
