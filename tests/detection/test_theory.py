"""Tests of the error probability, equivocation and Chernoff distance of identical sensors."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import binom, poisson

from stereodev.detection import (
    Sensor,
    UnprovenError,
    chernoff,
    error_probability,
    hard_information,
    log_equivocation,
    optimal_thresholds,
    sensor_pmfs,
    sensors_needed,
)
from stereodev.detection.theory import METHODS
from stereodev.errors import InputError
from tests.detection.cases import REFERENCE_SUMS, compute_brute_force_reference, draw_problem

BIT_PMFS = [0.7, 0.3], [0.3, 0.7]


def compute_log_errors_and_equivocation(p0, p1, n, prior1):
    result = error_probability(p0, p1, n, prior1)
    equivocation = log_equivocation(p0, p1, n, prior1)
    return [result.log_error, result.log_false_alarm, result.log_miss, equivocation]


@pytest.mark.parametrize("case", REFERENCE_SUMS, ids=lambda case: case["name"])
def test_exact_method_matches_reference_sums(case):
    p0, p1, n, prior1 = (case[name] for name in ("p0", "p1", "n", "prior1"))
    result = vars(error_probability(p0, p1, n, prior1)) | {
        "chernoff": chernoff(p0, p1).distance,
        "log_equivocation": log_equivocation(p0, p1, n, prior1),
    }
    assert result["method"] == "exact"
    for name in result.keys() & case.keys():
        assert result[name] == pytest.approx(case[name], abs=1e-10), name


@settings(max_examples=150)
@given(draw_problem(st.integers(2, 5), st.integers(1, 9)))
def test_error_and_equivocation_match_brute_force_for_small_n(problem):
    assert compute_log_errors_and_equivocation(*problem) == pytest.approx(
        compute_brute_force_reference(*problem), abs=1e-8
    )


def test_exact_method_matches_binomial_tail_for_million_sensors():
    n, q = 1_000_000, 0.3
    with mpmath.workdps(40):
        odds = mpmath.mpf(q) / (1 - mpmath.mpf(q))
        term = mpmath.binomial(n, n // 2) * (odds / (1 + odds) ** 2) ** (n // 2)
        tail = term / 2  # A tie contributes half of its probability.
        for k in range(n // 2, n // 2 + 100):
            term *= odds * (n - k) / (k + 1)
            tail += term
        expected = float(mpmath.log(tail))
    result = error_probability([1 - q, q], [q, 1 - q], n)
    assert result.method == "exact"
    assert abs(result.log_error - expected) < min(1e-8, result.rel_error)


def test_error_probability_matches_poisson_sum_closed_form():
    p0, p1 = poisson.pmf(np.arange(40), [[2], [3]])
    cutoff = np.floor(50 / np.log(3 / 2))
    expected = (poisson.sf(cutoff, 100) + poisson.cdf(cutoff, 150)) / 2
    result = error_probability(p0, p1, 50)
    assert np.exp(result.log_error) == pytest.approx(expected, rel=result.rel_error)
    assert result.rel_error < 1e-3


@pytest.mark.parametrize("bits", [1, 2, 3])
def test_saddlepoint_error_is_below_two_percent_from_30_sensors(bits):
    pmfs = sensor_pmfs(thresholds=optimal_thresholds(bits))
    for n in (30, 31, 32, 45, 100, 301):
        exact = error_probability(*pmfs, n)
        result = error_probability(*pmfs, n, method="saddlepoint")
        assert result.method == "saddlepoint"
        assert 0 < abs(np.expm1(result.log_error - exact.log_error)) <= result.rel_error < 0.02


@pytest.mark.parametrize("sigma", [0.15, 0.1, 0.03, 1e-4])
@pytest.mark.parametrize("n", [3, 10, 301])
def test_saddlepoint_error_is_bounded_for_low_noise_sensors(sigma, n):
    log_pmfs = Sensor(sigma=sigma, thresholds=[0.5]).log_pmfs()
    assert error_probability(*log_pmfs, n, method="saddlepoint", log=True).rel_error < 0.4


@settings(max_examples=100)
@given(draw_problem(st.integers(2, 5), st.integers(1, 25)))
def test_saddlepoint_rates_do_not_exceed_one(problem):
    result = error_probability(*problem, method="saddlepoint")
    assert all(value <= 0 for value in (result.log_error, result.log_false_alarm, result.log_miss))


@pytest.mark.parametrize("offset", [0, 1e-12, -1e-7, 1e-4, -1e-2])
def test_saddlepoint_matches_brute_force_for_threshold_near_mean(offset):
    p0, p1 = sensor_pmfs(thresholds=[-0.4, 0.5, 1.3])
    prior1 = 1 / (1 + np.exp(40 * p0 @ np.log(p1 / p0) + offset))
    result = error_probability(p0, p1, 40, prior1, method="saddlepoint")
    assert result.log_false_alarm == pytest.approx(
        compute_brute_force_reference(p0, p1, 40, prior1)[1], abs=0.02
    )


@given(draw_problem(st.integers(2, 4), st.integers(1, 12)))
def test_chernoff_bound_lies_between_error_and_grid_minimum(problem):
    p0, p1, n, prior1 = problem
    bound = error_probability(*problem, method="chernoff").log_error
    assert bound >= compute_brute_force_reference(*problem)[0] - 1e-9
    for s in np.linspace(0.01, 0.99, 15):
        z = np.sum(p0 ** (1 - s) * p1**s)
        if z > 1e-300:
            assert bound <= (1 - s) * np.log1p(-prior1) + s * np.log(prior1) + n * np.log(z) + 1e-9


@pytest.mark.parametrize("error", [0.4, 0.3, 0.216, 1e-2, 1e-9, 1e-100])
def test_sensors_needed_returns_minimum_count_for_target_error(error):
    odd = np.arange(1, 3001, 2)  # An even n has the same error as n − 1.
    expected = odd[binom.sf(odd // 2, odd, 0.3) <= error * (1 + 1e-12)][0]
    assert sensors_needed(*BIT_PMFS, error) == expected


def test_sensors_needed_handles_identical_and_disjoint_distributions():
    assert sensors_needed(BIT_PMFS[0], BIT_PMFS[0], 0.1) is None
    assert sensors_needed(BIT_PMFS[0], BIT_PMFS[0], 0.1, prior1=0.05) == 1
    assert sensors_needed([1, 0], [0, 1], 1e-300) == 1


@pytest.mark.parametrize("method", ["auto", "exact", "contour", "saddlepoint"])
@pytest.mark.parametrize("prior1", [0.5, 0.2, 0.9])
def test_error_equals_smaller_prior_for_identical_distributions(method, prior1):
    pmf = [0.1, 0.2, 0.3, 0.4]
    result = error_probability(pmf, pmf, 1_000_000, prior1, method)
    assert np.exp(result.log_error) == pytest.approx(min(prior1, 1 - prior1))
    entropy = -prior1 * np.log(prior1) - (1 - prior1) * np.log(1 - prior1)
    assert log_equivocation(pmf, pmf, 1_000_000, prior1) == pytest.approx(np.log(entropy))
    assert chernoff(pmf, pmf).distance == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "problem", [([1, 0], [0, 1], 5, 0.5), (*BIT_PMFS, 5, 0), (*BIT_PMFS, 5, 1)]
)
def test_error_is_zero_for_disjoint_distributions_or_degenerate_prior(method, problem):
    assert error_probability(*problem, method).log_error == -np.inf
    assert log_equivocation(*problem) == -np.inf


@pytest.mark.parametrize("prior1", [1e-300, 1e-30, 1 - 1e-15])
@pytest.mark.parametrize("n", [1, 100, 5000])
def test_error_and_equivocation_match_brute_force_for_extreme_priors(n, prior1):
    assert compute_log_errors_and_equivocation(*BIT_PMFS, n, prior1) == pytest.approx(
        compute_brute_force_reference(*BIT_PMFS, n, prior1), abs=1e-8
    )


def test_error_and_equivocation_are_invariant_under_bit_inversion():
    original, inverted = (sensor_pmfs(thresholds=[-0.2, 0.4, 1], flip=flip) for flip in (0, 1))
    assert compute_log_errors_and_equivocation(*inverted, 20, 0.3) == pytest.approx(
        compute_brute_force_reference(*original, 20, 0.3), abs=1e-10
    )


def test_error_probability_accepts_log_pmfs_below_underflow_limit():
    log_q = float(mpmath.log(mpmath.ncdf(-500)))
    log_pmfs = Sensor(sigma=0.001, thresholds=[0.5]).log_pmfs()
    result = error_probability(*log_pmfs, 3, log=True)
    assert result.log_error == pytest.approx(np.log(3) + 2 * log_q, abs=1e-8)


def test_hard_information_matches_exact_sum_for_low_noise_sensors():
    # Only the method "halves" proves this case. The expected value is from `compute_exact_errors`,
    # whose cost here exceeds `MAX_EXACT_COST`.
    thresholds = [0.3226835, 0.4045388, 0.4568243, 0.5, 0.5431757, 0.5954612, 0.6773165]
    result = hard_information(*Sensor(sigma=0.008, thresholds=thresholds).log_pmfs(), 37, log=True)
    assert result.log_deficit == pytest.approx(-66370.04287, abs=1e-5)
    assert result.rel_error < 1e-6


def test_error_probability_matches_poisson_sum_for_600_levels():
    log_totals = poisson.logpmf(np.arange(6000), [[50], [4000]])
    expected = logsumexp(log_totals.min(axis=0)) - np.log(2)
    result = error_probability(*poisson.logpmf(np.arange(600), [[5], [400]]), 10, log=True)
    assert abs(result.log_error - expected) <= result.rel_error < 1e-3


def test_unprovable_problem_raises_or_reports_infinite_error_bound():
    # Twelve non-negligible levels have large, irregular log ratios, whose sums are far apart.
    ratios = 1e7 * np.random.default_rng(0).normal(size=12)
    log_p0, log_p1 = -1e8 - ratios / 2, -1e8 + ratios / 2
    problem = np.r_[0, -np.inf, log_p0], np.r_[-np.inf, 0, log_p1], 300
    for function in (error_probability, log_equivocation, hard_information):
        with pytest.raises(UnprovenError, match="no method can prove"):
            function(*problem, log=True)
    assert error_probability(*problem, method="saddlepoint", log=True).rel_error == np.inf


@pytest.mark.parametrize("threshold", [1e6, 1e60, np.inf])
def test_error_and_equivocation_ignore_negligible_levels(threshold):
    log_pmfs = Sensor(thresholds=[-threshold, 0.5, threshold]).log_pmfs()
    expected = compute_brute_force_reference(*sensor_pmfs(), 100, 0.3)
    result = error_probability(*log_pmfs, 100, 0.3, log=True)
    assert result.log_error == pytest.approx(expected[0], abs=1e-10) and result.rel_error < 1e-9
    assert log_equivocation(*log_pmfs, 100, 0.3, log=True) == pytest.approx(expected[3], abs=1e-8)


@pytest.mark.parametrize(
    ("p0", "p1", "expected"),
    [
        ([0.5 + 1e-9, 0.5 - 1e-9], [0.5 - 1e-9, 0.5 + 1e-9], 2e-18),
        ([0.25, 0.75], [0.25 + 1e-8, 0.75 - 1e-8], 1e-16 / (8 * 0.25 * 0.75)),
        ([1, 0], [1, 1e-20], 1e-20),
    ],
)
def test_chernoff_keeps_precision_for_small_distances(p0, p1, expected):
    assert chernoff(p0, p1).distance == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("function", [error_probability, log_equivocation])
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"p0": [1.2, -0.2]}, "p0 must not be negative"),
        ({"p1": [0.2, 0.3, 0.5]}, "p0 and p1 must have the same length"),
        ({"p1": [0.3, 0.3]}, "p1 must sum to one"),
        ({"p1": [np.inf, 0]}, "p1 must sum to one"),
        ({"p0": [np.nan, 1]}, "p0 must not contain NaN"),
        ({"p0": []}, "p0 must be a flat list"),
        ({"p0": "ab"}, "p0 must be a list"),
        *(({"n": n}, "n must be an integer") for n in (0, -3, 2.5, np.nan, True, 10**400)),
        *(({"prior1": prior}, "prior1 must be") for prior in (-0.1, 1.1, np.nan, "0.5")),
    ],
)
def test_input_error_names_invalid_argument(function, overrides, message):
    with pytest.raises(InputError, match=f"^{message}"):
        function(**{"p0": BIT_PMFS[0], "p1": BIT_PMFS[1], "n": 3} | overrides)


def test_error_probability_rejects_unknown_or_over_budget_method():
    with pytest.raises(InputError, match="method must be one of"):
        error_probability(*BIT_PMFS, 3, method="unknown")
    with pytest.raises(InputError, match=r"method 'exact' exceeds its.*budget.*use 'auto'"):
        error_probability(*sensor_pmfs(thresholds=np.linspace(0, 1, 15)), 1000, method="exact")


def test_detection_package_does_not_import_torch():
    code = (
        "import sys; from stereodev.detection import *; error_probability(*sensor_pmfs(), 9); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
