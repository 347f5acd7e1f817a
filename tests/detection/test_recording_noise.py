"""Tests that error predictions hold on new trials under skewed, heavy-tailed or drifting noise.

A prediction refits the decoder up to 40 times, so these tests use few recordings. The module
`recording_audit` estimates the coverage from 200 recordings per design.
"""

import numpy as np
import pytest
from scipy import stats

from stereodev.detection import (
    UnprovenError,
    gaussian_population,
    population_chernoff,
    population_equivocation,
    population_error,
    population_information,
    recorded_population,
    simulate_population,
)
from stereodev.errors import InputError
from tests.detection.recording_cases import SimulatedNeurons


def simulate_gain_recording(rng, trial_count=300, deviation=0.22):
    neurons = SimulatedNeurons("gain", 10 * rng.lognormal(0, deviation, (2, 50)))
    return neurons, recorded_population(*neurons.sample_recording(rng, [trial_count] * 2))


def compare_predicted_and_true_error(rng, neurons, recording, prior1=0.5):
    """Return the predicted error, the true error, and whether the true error is in the interval."""
    prediction = population_error(recording, prior1)
    error, low, high = np.exp([prediction.log_error, prediction.log_low, prediction.log_high])
    true_error = neurons.compute_true_error(rng, recording, prior1, draw_count=0)
    return error, true_error, low <= true_error <= high


def measure_prediction_accuracy(
    noise, signal_norm, neuron_count, trial_counts, prior1, repeat_count
):
    """Return the mean predicted error, the mean true error and the interval coverage.

    The means are taken over `repeat_count` simulated recordings.
    """
    rng, rows = np.random.default_rng(0), []
    for _ in range(repeat_count):
        signal = signal_norm / np.sqrt(neuron_count)
        neurons = SimulatedNeurons.sample_neurons(rng, noise, neuron_count, signal)
        responses = neurons.sample_recording(rng, trial_counts)
        recording = recorded_population(*responses, interleaved=True)
        rows.append(compare_predicted_and_true_error(rng, neurons, recording, prior1))
    return np.mean(rows, axis=0)


def test_confidence_interval_covers_true_error_under_shared_gain():
    rng = np.random.default_rng(0)
    rows = [compare_predicted_and_true_error(rng, *simulate_gain_recording(rng)) for _ in range(40)]
    predicted, true_error, coverage = np.mean(rows, axis=0)
    assert predicted == pytest.approx(true_error, rel=0.3)
    assert coverage >= 0.9


def test_confidence_interval_covers_true_error_if_threshold_depends_on_few_trials():
    # A lower bound from the cross-validated count alone has a coverage of about 0.9.
    _, _, coverage = measure_prediction_accuracy("gain", 7, 30, (200, 200), 0.1, repeat_count=150)
    assert coverage >= 0.95


@pytest.mark.parametrize(
    ("neuron_count", "trial_counts", "prior1"),
    [(200, (30, 30), 0.5), (60, (300, 40), 0.5), (30, (200, 200), 0.1)],
)
def test_confidence_interval_covers_true_error_under_heavy_tails(
    neuron_count, trial_counts, prior1
):
    predicted, true_error, coverage = measure_prediction_accuracy(
        "heavy", 3, neuron_count, trial_counts, prior1, repeat_count=45
    )
    # The ratio predicted / true_error has a standard error of 0.05 to 0.07. A prediction that
    # assumes Gaussian scores has a ratio of up to 1.23.
    assert predicted == pytest.approx(true_error, rel=0.12)
    assert coverage >= 0.93


def test_predicted_error_is_unbiased_with_single_neuron_outliers():
    # The ratio predicted / true_error has a standard error of 0.09. The ratio is 0.55 if the
    # per-neuron scales are computed with the held-out trial.
    predicted, true_error, _ = measure_prediction_accuracy(
        "skewed", 3, 200, (30, 30), 0.5, repeat_count=20
    )
    assert predicted == pytest.approx(true_error, rel=0.2)


def test_predicted_error_is_unbiased_with_ten_trials():
    # The ratio predicted / true_error has a standard error of 0.05. Without refitting, it is 0.8.
    predicted, true_error, _ = measure_prediction_accuracy(
        "gaussian", 2, 10, (5, 5), 0.5, repeat_count=150
    )
    assert predicted == pytest.approx(true_error, rel=0.1)


@pytest.mark.parametrize("prior1", [0.1, 0.5])
def test_threshold_is_near_optimal_for_skewed_scores(prior1):
    rng = np.random.default_rng(0)
    models = stats.lognorm(0.8), stats.lognorm(0.8, scale=np.exp(2))
    recording = recorded_population(*(model.rvs((5000, 1), rng) for model in models))

    def compute_error(response):
        return (1 - prior1) * models[0].sf(response) + prior1 * models[1].cdf(response)

    responses = np.geomspace(0.1, 100, 5000)
    threshold = responses[recording.decide(responses[:, None], prior1).argmax()]
    assert compute_error(threshold) < 1.05 * compute_error(responses).min()


def test_information_and_simulation_match_test_trials_under_shared_gain():
    rng = np.random.default_rng(0)
    neurons, recording = simulate_gain_recording(rng, trial_count=3000, deviation=0.17)
    rates = np.array(
        [recording.decide(trials).mean() for trials in neurons.sample_recording(rng, [30_000] * 2)]
    )
    decisions = np.array([1 - rates, rates])
    joint = decisions @ decisions.T / 2
    expected = 2 * stats.entropy(joint.sum(axis=0)) - stats.entropy(joint.ravel())
    assert population_information(recording).nats == pytest.approx(expected, abs=0.04)
    estimate = simulate_population(recording, confidence=0.999)
    assert estimate.log_low < np.log((rates[0] + 1 - rates[1]) / 2) < estimate.log_high


@pytest.mark.parametrize(
    "compute_quantity",
    [
        lambda population: population_chernoff(population).distance,
        population_equivocation,
        lambda population: population_information(population, between="responses").nats,
    ],
)
def test_density_based_quantities_require_gaussian_scores(compute_quantity):
    rng = np.random.default_rng(0)
    gaussian, heavy_tailed = rng.standard_normal((2, 5000, 1)), rng.standard_t(3, (2, 5000, 1))
    expected = compute_quantity(gaussian_population(0, 2, 1))
    assert compute_quantity(recorded_population(gaussian[0], gaussian[1] + 2)) == pytest.approx(
        expected, 0.1
    )
    for responses, reason in [
        ((heavy_tailed[0], heavy_tailed[1] + 4), "their"),
        ((gaussian[0], 2 * gaussian[1] + 3), "their log ratio of variances is 1.[34]"),
        ((gaussian[0], gaussian[1] + 10), "the check requires"),
        ((gaussian[0, :50], gaussian[1] + 1), "the check requires"),
    ]:
        with pytest.raises(UnprovenError, match=f"^population must have Gaussian.*{reason}"):
            compute_quantity(recorded_population(*responses))


@pytest.mark.parametrize(("neuron_count", "trial_count"), [(1, 300), (50, 200), (400, 30)])
def test_drift_is_rejected_in_blocks_and_gives_chance_error_if_interleaved(
    neuron_count, trial_count
):
    rng = np.random.default_rng(0)
    drift = np.outer(np.linspace(-1, 1, 2 * trial_count), rng.choice([-1, 1], neuron_count))
    session = drift + rng.standard_normal(drift.shape)
    with pytest.raises(InputError, match=r"^responses0 and responses1 drift.*interleaved=True"):
        recorded_population(session[:trial_count], session[trial_count:])
    stimuli = rng.permutation(len(session)) < trial_count
    recording = recorded_population(session[stimuli], session[~stimuli], interleaved=True)
    result = population_error(recording)
    assert result.log_low < np.log(0.5) < result.log_high


@pytest.mark.parametrize("noise", ["correlated", "heavy", "gain"])
def test_drift_check_has_low_false_positive_rate(noise):
    rng, rejection_count = np.random.default_rng(0), 0
    for neuron_count, trial_counts in [(3, (100, 100)), (100, (20, 20)), (30, (100, 8))] * 100:
        neurons = SimulatedNeurons.sample_neurons(rng, noise, neuron_count, 0.5)
        try:
            recorded_population(*neurons.sample_recording(rng, trial_counts))
        except InputError:
            rejection_count += 1
    assert rejection_count <= 3


@pytest.mark.parametrize("rows", [np.tile(np.arange(50), 2), np.arange(100) * 7 % 100 // 2])
def test_recorded_population_rejects_duplicate_trials(rows):
    responses = np.random.default_rng(0).poisson(3, (2, 50, 40))
    with pytest.raises(InputError, match=r"^responses0 must have a separate trial.* 50 rows"):
        recorded_population(*responses[:, rows], interleaved=True)


@pytest.mark.parametrize(("rate", "neuron_count"), [(0.01, 1), (0.02, 40), (0.5, 10)])
def test_sparse_counts_pass_duplicate_and_drift_checks(rate, neuron_count):
    recordings = [
        recorded_population(*np.random.default_rng(seed).poisson(rate, (2, 200, neuron_count)))
        for seed in range(100)
    ]
    errors = [np.exp(population_error(recording).log_error) for recording in recordings[:20]]
    assert np.mean(errors) == pytest.approx(0.5, abs=0.02)
