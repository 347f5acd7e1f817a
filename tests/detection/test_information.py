"""Tests of the mutual information between the arms, and of its decay rates."""

import mpmath
import numpy as np
import pytest
from scipy.special import entr

from stereodev.detection import (
    error_probability,
    hard_information,
    local_slope,
    rate,
    sensor_pmfs,
    soft_information,
)


def test_soft_information_matches_joint_distribution_of_messages():
    p0, p1, prior1 = np.array([0.6, 0.4, 0]), np.array([0.2, 0.3, 0.5]), 0.3
    likelihoods0, likelihoods1 = (np.kron(np.kron(p, p), p) for p in (p0, p1))
    joint = (1 - prior1) * np.outer(likelihoods0, likelihoods0) + prior1 * np.outer(
        likelihoods1, likelihoods1
    )
    expected = 2 * entr(joint.sum(axis=0)).sum() - entr(joint).sum()
    assert soft_information(p0, p1, 3, prior1).nats == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("n", "prior1"), [(1, 0.5), (4, 0.3), (3000, 0.3)])
def test_hard_information_deficit_matches_600_digit_reference(n, prior1):
    pmfs = sensor_pmfs(sigma=0.5, thresholds=[0.4])
    errors = error_probability(*pmfs, n, prior1)
    with mpmath.workdps(600):
        false_alarm, miss = mpmath.exp(errors.log_false_alarm), mpmath.exp(errors.log_miss)
        priors = [1 - mpmath.mpf(prior1), mpmath.mpf(prior1)]
        likelihoods = [[1 - false_alarm, false_alarm], [miss, 1 - miss]]
        joint = [
            sum(priors[h] * likelihoods[h][a] * likelihoods[h][b] for h in (0, 1))
            for a in (0, 1)
            for b in (0, 1)
        ]

        def compute_entropy(pmf):
            return -sum(p * mpmath.log(p) for p in pmf)

        information = 2 * compute_entropy([sum(joint[:2]), sum(joint[2:])]) - compute_entropy(joint)
        expected = float(mpmath.log(compute_entropy(priors) - information))
    assert hard_information(*pmfs, n, prior1).log_deficit == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("information", [hard_information, soft_information])
def test_information_equals_zero_or_entropy_in_degenerate_cases(information):
    assert information([0.4, 0.6], [0.4, 0.6], 5, 0.3).nats == pytest.approx(0, abs=1e-14)
    assert information([1, 0], [0, 1], 5).nats == np.log(2)
    assert information([0.4, 0.6], [0.7, 0.3], 5, prior1=1).nats == 0


def test_local_slope_matches_first_order_correction_at_1001_sensors():
    p0, p1 = sensor_pmfs(sigma=0.5)
    distance = -np.log(4 * p0[0] * p0[1]) / 2
    quantities = {
        -0.489: lambda n: hard_information(p0, p1, n).log_deficit,
        0.497: lambda n: soft_information(p0, p1, n).log_deficit,
        0.498: lambda n: error_probability(p0, p1, n).log_error,
    }
    for excess, compute_log_quantity in quantities.items():
        assert 1001 * (local_slope(compute_log_quantity, 1001) - distance) == pytest.approx(
            excess, abs=1.5e-3
        )


def test_local_slope_cancels_parity_oscillation():
    def compute_log_quantity(n):
        assert n >= 1
        return -0.25 * n + n % 2

    assert [local_slope(compute_log_quantity, n) for n in (1, 2, 9)] == [0.25] * 3
    assert local_slope(compute_log_quantity, 50, half_step=5) == 0.25
    assert rate(-2.0, 8) == 0.25
