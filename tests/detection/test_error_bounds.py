"""Tests that the contour and enumeration methods stay within their reported error bounds."""

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from stereodev.detection import Sensor, error_probability, hard_information, log_equivocation
from stereodev.detection.information import compute_information_from_errors
from stereodev.detection.solvers.arm import Arm
from stereodev.detection.solvers.lattice import enumerate_lattice_outcomes
from stereodev.detection.solvers.meet_in_the_middle import enumerate_outcomes_by_halves
from stereodev.detection.solvers.pruned import enumerate_outcomes_by_pruning
from stereodev.errors import InputError
from tests.detection.cases import (
    build_mixed_bit_case,
    build_repeated_bit_case,
    compute_brute_force_reference,
    draw_problem,
    integrate_log_equivocation,
)


def assert_within_error_bound(result, log_expected):
    if np.isfinite(log_expected):
        assert abs(np.expm1(result.log_error - log_expected)) <= result.rel_error


@settings(max_examples=60)
@given(draw_problem(st.integers(3, 4), st.integers(15, 40)))
def test_contour_bounds_contain_brute_force_result(problem):
    try:
        result = error_probability(*problem, method="contour")
    except InputError:
        reject()  # The contour can exceed its budget, in which case "auto" uses another method.
    log_error, *log_rates, _ = compute_brute_force_reference(*problem)
    assert_within_error_bound(result, log_error)
    if np.isfinite(log_error):
        log_priors = np.log1p(-problem[3]), np.log(problem[3])
        fractions = (
            np.add([[result.log_false_alarm, result.log_miss], log_rates], log_priors) - log_error
        )
        assert np.ptp(np.exp(fractions), axis=0).max() <= result.split_error
        information = compute_information_from_errors(result, problem[3])
        difference = information.log_deficit - hard_information(*problem).log_deficit
        assert abs(np.expm1(difference)) <= information.rel_error + 1e-9


@pytest.mark.parametrize(
    "enumerate_outcomes", [enumerate_outcomes_by_pruning, enumerate_outcomes_by_halves]
)
@settings(max_examples=60)
@given(draw_problem(st.integers(2, 5), st.integers(2, 20)))
def test_outcome_enumeration_matches_brute_force(enumerate_outcomes, problem):
    arm, expected = Arm.from_pmfs(*problem), compute_brute_force_reference(*problem)
    if arm.sensors.level_count > 1:
        outcomes = enumerate_outcomes(arm)
        assert arm.compute_log_error(outcomes.compute_error_rates(arm)) == pytest.approx(
            expected[0], abs=1e-8
        )
        assert outcomes.compute_log_equivocation() == pytest.approx(expected[3], abs=1e-8)


@pytest.mark.parametrize("bit", [(0.3, 0.7), (0.01, 0.6), (1e-6, 1 - 1e-6)])
@pytest.mark.parametrize(("n", "prior1"), [(7, 0.5), (2000, 0.5), (2001, 0.1)])
def test_lattice_enumeration_matches_binomial_sum(bit, n, prior1):
    p0, p1, expected = build_repeated_bit_case(bit, n, prior1)
    arm = Arm.from_pmfs(p0, p1, n, prior1)
    outcomes = enumerate_lattice_outcomes(arm)
    errors = outcomes.compute_error_rates(arm)
    actual = [arm.compute_log_error(errors), *errors[:2], outcomes.compute_log_equivocation()]
    assert actual == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("n", "first", "second", "prior1"),
    [
        (40, (0.3, 0.6), (0.1, 0.5), 0.5),
        (3000, (0.499, 0.5), (0.2, 0.201), 0.4),
        (3000, (1e-9, 0.999), (1e-4, 0.9), 1e-20),
        (1_000_000, (0.3, 0.6), (0.1, 0.5), 0.3),
    ],
)
def test_error_probability_matches_binomial_sum_for_16_levels(n, first, second, prior1):
    p0, p1, expected = build_mixed_bit_case(first, second, n, prior1)
    result = error_probability(p0, p1, n, prior1)
    assert result.rel_error <= 1e-3
    assert_within_error_bound(result, expected)


@pytest.mark.parametrize("bit", [(0.3, 0.7), (1e-12, 1 - 2**-40)])
@pytest.mark.parametrize("n", [500, 30_000])
def test_error_and_equivocation_match_binomial_sum_with_ties(bit, n):
    p0, p1, expected = build_repeated_bit_case(bit, n, 0.5)
    result = error_probability(p0, p1, n)
    assert result.rel_error <= 1e-3
    assert_within_error_bound(result, expected[0])
    assert log_equivocation(p0, p1, n) == pytest.approx(expected[3], abs=1e-8)


def test_equivocation_matches_quadrature_for_million_sensors():
    p0, p1 = Sensor(thresholds=np.linspace(-1, 2.2, 15), flip=0.02).pmfs()
    expected = integrate_log_equivocation(p0, p1, 1_000_000)
    assert log_equivocation(p0, p1, 1_000_000) == pytest.approx(expected, abs=1e-8)


@settings(max_examples=15)
@given(draw_problem(st.sampled_from([8, 16]), st.sampled_from([40, 1001, 100_000, 1_000_000])))
def test_auto_method_meets_tolerance_and_chernoff_bound(problem):
    result = error_probability(*problem)
    assert result.rel_error <= 1e-3
    assert result.log_error <= error_probability(*problem, method="chernoff").log_error + 1e-3
