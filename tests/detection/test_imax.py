from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import norm

from stereodev.detection import (
    LinearArm,
    Sensor,
    analytic_score,
    bayes_arm,
    error_probability,
    hard_information,
    optimal_thresholds,
    simulate_score,
)
from stereodev.detection.imax import compute_imax_objective, train_imax
from stereodev.errors import InputError

TWO_BIT_SENSOR = Sensor(thresholds=[-0.5, 0.5, 1.5], flip=0.05)


def test_imax_objective_equals_log_variance_ratio():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(50, 6)) + rng.normal(size=(50, 1)), rng.normal(size=6)
    output_a, output_b = inputs[:, :3] @ weights[:3], inputs[:, 3:] @ weights[3:]
    objective = compute_imax_objective(torch.tensor(weights), torch.tensor(np.cov(inputs.T)))
    variance_ratio = np.var(output_a + output_b) / np.var(output_a - output_b)
    assert objective.item() == pytest.approx(np.log(variance_ratio) / 2)


@pytest.mark.parametrize("n", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("seed", range(3))
def test_train_imax_reaches_bayes_error_within_five_percent(n, seed):
    arms = train_imax(Sensor(), n, spots=10_000, seed=seed)
    assert not np.allclose(arms[0].weights, arms[1].weights)
    for arm in arms:
        deviation = np.linalg.norm(arm.weights)
        false_alarm = norm.sf(arm.threshold, 0, deviation)
        miss = norm.cdf(arm.threshold, arm.weights.sum(), deviation)
        assert 1 <= (false_alarm + miss) / 2 / norm.sf(np.sqrt(n) / 2) < 1.05


def test_train_imax_approaches_optimal_quantised_error_with_unequal_priors():
    arms = train_imax(TWO_BIT_SENSOR, 7, prior1=0.3, seed=0)
    expected = error_probability(*TWO_BIT_SENSOR.pmfs(), 7, 0.3).log_error
    assert -1e-12 <= analytic_score(arms, TWO_BIT_SENSOR, 0.3).log_error - expected < 0.05


@pytest.mark.parametrize(("bits", "prior1"), [(3, 0.2), (2, 0.05), (4, 0.5)])
def test_train_imax_reaches_theoretical_information_with_default_spot_count(bits, prior1):
    sensor = Sensor(thresholds=optimal_thresholds(bits))
    learned = analytic_score(train_imax(sensor, 15, prior1, seed=0), sensor, prior1)
    expected = hard_information(*sensor.pmfs(), 15, prior1)
    assert learned.information == pytest.approx(expected.nats, rel=0.015)


def test_analytic_score_avoids_underflow():
    sensor = Sensor(sigma=0.01, thresholds=[0.5])
    majority = LinearArm(np.tile([0.0, 1.0], (3, 1)), 1.5)
    expected = np.log(3) + 2 * norm.logsf(50)
    assert analytic_score((majority, majority), sensor).log_error == pytest.approx(expected)


def test_analytic_score_matches_enumeration_of_messages():
    arm = LinearArm(np.random.default_rng(0).normal(size=(3, 4)), 0.1)
    messages = np.array(list(product(range(4), repeat=3)))
    likelihoods0, likelihoods1 = (pmf[messages].prod(axis=1) for pmf in TWO_BIT_SENSOR.pmfs())
    expected = np.where(
        arm.compute_output(messages) > arm.threshold, 0.7 * likelihoods0, 0.3 * likelihoods1
    ).sum()
    assert np.exp(analytic_score((arm, arm), TWO_BIT_SENSOR, 0.3).log_error) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("sensor", [TWO_BIT_SENSOR, Sensor(means=(5, 3), sigma=2)])
def test_simulate_score_matches_analytic_score(sensor):
    arms = train_imax(sensor, 4, 0.3, spots=100, seed=1)  # With few spots, the arms differ.
    simulated = simulate_score(arms, sensor, 0.3, spots=200_000, seed=2)
    assert vars(simulated) == pytest.approx(vars(analytic_score(arms, sensor, 0.3)), rel=0.03)


def test_bayes_arm_threshold_minimises_error():
    sensor = Sensor(means=(5, 3), sigma=2)
    optimal_arm = bayes_arm(sensor, 4, 0.2)
    arms = [
        LinearArm(optimal_arm.weights, optimal_arm.threshold + shift) for shift in (-0.01, 0, 0.01)
    ]
    assert np.argmin([analytic_score((arm, arm), sensor, 0.2).log_error for arm in arms]) == 1


def test_train_imax_handles_zero_noise_and_zero_signal():
    noiseless, uninformative = Sensor(sigma=1e-4, thresholds=[0.5]), Sensor(means=(0, 0))
    noiseless_score = analytic_score(train_imax(noiseless, 3, seed=0), noiseless)
    assert noiseless_score.information == pytest.approx(np.log(2))
    uninformative_score = analytic_score(train_imax(uninformative, 3, seed=0), uninformative)
    assert uninformative_score.log_error == pytest.approx(-np.log(2))


def test_train_imax_and_analytic_score_reject_invalid_arguments():
    with pytest.raises(InputError, match=r"^n must"):
        train_imax(TWO_BIT_SENSOR, 513)
    with pytest.raises(InputError, match=r"^arms must"):
        analytic_score((bayes_arm(Sensor(), 3),) * 2, TWO_BIT_SENSOR)
