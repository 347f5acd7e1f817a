"""Tests of a recording's predictions against explicit refitting and exact error rates."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

from stereodev.detection import (
    population_chernoff,
    population_error,
    population_information,
    recorded_population,
)
from stereodev.detection.recordings.cross_validation import (
    estimate_error_rate,
    find_held_out_errors,
)
from stereodev.detection.recordings.decoder import fit_decoder
from stereodev.detection.recordings.score_threshold import select_threshold
from stereodev.errors import InputError
from tests.detection.population_cases import sample_gaussian_trials


@pytest.mark.parametrize("neuron_count", [4, 40])
def test_held_out_scores_equal_explicit_leave_one_out(neuron_count, monkeypatch):
    monkeypatch.setattr("stereodev.detection.recordings.decoder.RIDGES", np.array([0.1]))
    *responses, _ = sample_gaussian_trials(np.random.default_rng(0), neuron_count, (7, 11), 2)
    decoder, ridge = fit_decoder(*responses), 0.1 * 16 * np.diag(np.vstack(responses).var(axis=0))

    def compute_score(classes, trial):
        means = [trials.mean(axis=0) for trials in classes]
        noise = np.vstack([trials - mean for trials, mean in zip(classes, means, strict=True)])
        weights = np.linalg.solve(noise.T @ noise + ridge, means[1] - means[0])
        return weights @ (trial - (means[0] + means[1]) / 2)

    for stimulus, trials in enumerate(responses):
        for row, trial in enumerate(trials):
            training_responses = list(responses)
            training_responses[stimulus] = np.delete(trials, row, axis=0)
            assert decoder.held_out_scores[stimulus][row] == pytest.approx(
                compute_score(training_responses, trial)
            )
            assert trial @ decoder.weights + decoder.offset == pytest.approx(
                compute_score(responses, trial)
            )


@pytest.mark.parametrize("seed", range(3))
def test_held_out_errors_equal_explicit_refitting_for_few_trials(seed):
    # The scale leverage is set to 0, so that only the trial count can trigger the refit.
    responses = np.random.default_rng(seed).uniform([[[0]], [[0.1]]], 1, (2, 20, 10))
    decoder = fit_decoder(*responses)
    errors = find_held_out_errors(tuple(responses), decoder._replace(scale_leverage=0), 0.5)
    for stimulus, trials in enumerate(responses):
        for row, trial in enumerate(trials):
            training_responses = list(responses)
            training_responses[stimulus] = np.delete(trials, row, axis=0)
            decoder = fit_decoder(*training_responses)
            threshold = select_threshold(*decoder.held_out_scores, 0.5)
            decision = trial @ decoder.weights + decoder.offset > threshold
            assert errors[stimulus][row] == (decision != stimulus)


@pytest.mark.parametrize(
    ("neuron_count", "trial_counts", "d_prime", "prior1"),
    [
        (200, (30, 30), 4, 0.5),
        (60, (300, 40), 3, 0.5),
        (30, (200, 200), 2, 0.2),
        (99, (40, 40), 0, 0.5),
    ],
)
def test_predicted_error_is_unbiased_with_nominal_coverage(
    neuron_count, trial_counts, d_prime, prior1
):
    rng, rows = np.random.default_rng(0), []
    for _ in range(60):
        *responses, compute_true_error = sample_gaussian_trials(
            rng, neuron_count, trial_counts, d_prime
        )
        recording = recorded_population(*responses)
        predicted, true_error = (
            population_error(recording, prior1),
            compute_true_error(recording, prior1),
        )
        is_covered = predicted.log_low <= np.log(true_error) <= predicted.log_high
        assert (
            not is_covered
            or abs(np.exp(predicted.log_error) / true_error - 1) <= predicted.rel_error
        )
        rows.append(
            (np.exp(predicted.log_error), true_error, is_covered, np.exp(predicted.log_high))
        )
    predicted, true_error, coverage, high = np.mean(rows, axis=0)
    assert predicted == pytest.approx(true_error, rel=0.12)
    assert coverage >= 0.93 and high < true_error + 0.17


def test_error_rate_interval_matches_scipy_for_equal_weights():
    errors = np.arange(50) < 3, np.arange(50) < 8
    expected = 0.11, *binomtest(11, 100).proportion_ci(0.9)
    assert estimate_error_rate(errors, 0.5, 0.0, 0.9) == pytest.approx(expected)


def test_ideal_d_prime_corrects_finite_sample_bias():
    rng = np.random.default_rng(0)
    recordings = [
        recorded_population(*sample_gaussian_trials(rng, 50, (60, 60), 2)[:2]) for _ in range(99)
    ]
    assert np.mean([recording.ideal_d_prime**2 for recording in recordings]) == pytest.approx(
        4, rel=0.12
    )
    assert np.mean([recording.d_prime**2 for recording in recordings]) < 3.5
    assert np.isnan(
        recorded_population(*sample_gaussian_trials(rng, 50, (20, 20), 2)[:2]).ideal_d_prime
    )


def test_predicted_error_includes_heavy_tails():
    rng = np.random.default_rng(0)
    train0, train1, test0, test1 = rng.standard_t(3, (4, 40_000, 1))
    recording = recorded_population(train0, train1 + 10)
    measured = (recording.decide(test0).mean() + 1 - recording.decide(test1 + 10).mean()) / 2
    assert np.exp(population_error(recording).log_error) == pytest.approx(measured, rel=0.15)
    assert norm.sf(recording.d_prime / 2) < measured / 2


def test_d_prime_is_invariant_to_scaling_redundant_neurons_and_input_type():
    *responses, _ = sample_gaussian_trials(np.random.default_rng(0), 6, (500, 500), 2)
    baseline = recorded_population(*responses)
    scaled = (
        pd.DataFrame(np.c_[1e6 + trials * np.logspace(-3, 9, 6), [0.1] * 500])
        for trials in responses
    )
    assert recorded_population(*scaled).d_prime == pytest.approx(baseline.d_prime, rel=1e-5)
    doubled = recorded_population(*(np.tile(trials, 2).tolist() for trials in responses))
    assert doubled.d_prime == pytest.approx(baseline.d_prime, rel=1e-3)
    assert doubled.ideal_d_prime == pytest.approx(baseline.ideal_d_prime)
    assert population_chernoff(baseline).distance == pytest.approx(baseline.d_prime**2 / 8)
    information = population_information(baseline)
    assert 0.1 < information.nats < 0.2 and 0.01 < information.rel_error < 0.5


def test_recording_handles_zero_noise_and_zero_signal():
    zeros = np.zeros((20, 3), dtype=np.uint8)
    assert population_error(recorded_population(zeros, zeros), 0.3).log_error == np.log(0.3)
    separable = recorded_population(zeros + 1, zeros)
    assert list(separable.decide([[1, 1, 1], [0, 0, 0]])) == [False, True]
    prediction = population_error(separable)
    assert prediction.log_error < -100 and prediction.log_high == pytest.approx(
        np.log(1 - 0.025 ** (1 / 40))
    )
    assert population_error(separable, 1).log_error == -np.inf


VALID_RESPONSES = np.eye(6)


@pytest.mark.parametrize(
    ("responses0", "responses1", "message"),
    [
        (VALID_RESPONSES[:4], VALID_RESPONSES, "responses0 must have at least 5 trials"),
        (VALID_RESPONSES, VALID_RESPONSES[:, :3], r"responses1 must have shape \(trials, 6\)"),
        (VALID_RESPONSES[0], VALID_RESPONSES, r"responses0 must have shape \(trials, neurons\)"),
        (
            VALID_RESPONSES,
            np.where(VALID_RESPONSES[::-1], np.nan, 0),
            r"responses1 must not contain NaN.*\[0, 5\]",
        ),
        (
            np.ma.masked_equal(VALID_RESPONSES, 1),
            VALID_RESPONSES,
            "responses0 must not contain NaN",
        ),
        (VALID_RESPONSES + np.inf, VALID_RESPONSES, "responses0 must be finite"),
        ([[1, 2], [3]], VALID_RESPONSES, "responses0 must be a list"),
        (
            VALID_RESPONSES,
            pd.DataFrame(VALID_RESPONSES).assign(name="a"),
            "responses1 must be a list",
        ),
    ],
)
def test_recorded_population_rejects_invalid_responses(responses0, responses1, message):
    with pytest.raises(InputError, match=f"^{message}"):
        recorded_population(responses0, responses1)
