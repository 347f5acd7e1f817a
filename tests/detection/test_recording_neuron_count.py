"""Tests of `neurons_needed` for recordings, against populations with a known error curve.

Estimating an error curve fits about 300 decoders, so the tests share curves or use few neurons.
"""

from dataclasses import replace
from functools import cache
from unittest.mock import ANY

import numpy as np
import pytest
from scipy.stats import norm

from stereodev.detection import neurons_needed, population_error, recorded_population
from stereodev.detection.recordings.neuron_count import estimate_neurons_needed
from stereodev.errors import InputError
from tests.detection.recording_cases import SimulatedNeurons

SIGNAL = 0.4


def simulate_recording(
    neuron_count=40, trial_count=2000, noise="gaussian", signal=SIGNAL, **options
):
    """Simulate a recording of `neuron_count` neurons that all have the same `signal`.

    If `trial_count` is large, the fitted decoder is close to the ideal observer.
    """
    neurons = SimulatedNeurons(noise, np.outer([-0.5, 0.5], [signal] * neuron_count), **options)
    rng = np.random.default_rng(0)
    return recorded_population(*neurons.sample_recording(rng, [trial_count] * 2))


@cache
def measure_error_curve(floor):
    """Simulate a recording whose error floor is `floor`, and return it with its error curve."""
    options = {"noise": "limited", "floor": floor} if floor else {}
    recording = simulate_recording(**options)
    return recording, neurons_needed(recording, 0.2).curve


def estimate_count_from_cached_curve(floor, target_error):
    return estimate_neurons_needed(*measure_error_curve(floor), target_error, 0.5, None)


def compute_ideal_error(n, floor=0.0):
    return norm.sf(1 / np.sqrt(4 / (n * SIGNAL**2) + 1 / norm.isf(floor) ** 2))


@pytest.mark.parametrize(
    ("floor", "error", "extrapolated"),
    [(0, 0.2, False), (0, 0.04, True), (0.03, 0.2, False), (0.03, 0.13, True)],
)
def test_neuron_count_and_error_curve_match_ideal_observer(floor, error, extrapolated):
    needed = estimate_count_from_cached_curve(floor, error)
    expected = 1 + np.argmax(compute_ideal_error(np.arange(1, 1000), floor) <= error)
    assert needed.n == pytest.approx(expected, rel=0.2)
    assert needed.n_low <= expected <= needed.n_high < 3 * needed.n_low
    assert (needed.extrapolated, needed.reason) == (extrapolated, "")
    curve = needed.curve
    true_errors = compute_ideal_error(curve.n, floor)
    assert ((curve.low <= true_errors) & (true_errors <= curve.high)).all()
    assert (curve.extrapolated == (curve.n > 40)).all()


def test_neuron_count_is_none_for_target_below_shared_noise_floor():
    needed = estimate_count_from_cached_curve(0.03, 0.009)
    assert (needed.n, needed.n_high) == (None, None)
    assert needed.n_low > 40 and "400" in needed.reason


def test_neuron_count_has_no_upper_bound_for_target_below_lapse_floor():
    needed = neurons_needed(simulate_recording(noise="lapse"), 0.015)
    assert needed.n_high is None and needed.n_low > 40
    assert "can't exclude an error floor above 0.015" in needed.reason


def test_extrapolated_count_has_no_upper_bound_if_floor_is_not_excluded():
    needed = neurons_needed(simulate_recording(trial_count=500, signal=0.3), 0.05)
    ideal_count = (2 * norm.isf(0.05) / 0.3) ** 2
    assert needed.extrapolated and needed.n_high is None
    assert needed.n_low < ideal_count == pytest.approx(needed.n, rel=0.35)


def test_neuron_count_reaches_target_on_new_trials_under_shared_gain():
    rng = np.random.default_rng(0)
    neurons = SimulatedNeurons("gain", 10 * rng.lognormal(0, 0.22, (2, 50)))
    recording = recorded_population(*neurons.sample_recording(rng, (300, 300)))
    needed = neurons_needed(recording, error=0.01)
    last_measured = needed.curve.error[needed.curve.n == 50]
    assert last_measured == pytest.approx(np.exp(population_error(recording).log_error))
    errors = []
    for _ in range(20):
        subset = SimulatedNeurons("gain", rng.choice(neurons.means, needed.n, False, axis=1))
        refitted = recorded_population(*subset.sample_recording(rng, (300, 300)))
        errors.append(subset.compute_true_error(rng, refitted, draw_count=0))
    assert 0.005 < np.mean(errors) < 0.02


@pytest.mark.parametrize(
    ("neuron_count", "signal", "arguments", "reason"),
    [
        (8, 4, {"error": 1e-4}, "these trials can't show an error below 0.018"),
        (16, 0, {"error": 0.1}, "an error that is clearly below chance"),
        (1, SIGNAL, {"error": 0.1}, "extrapolation requires 16 recorded neurons"),
        (8, SIGNAL, {"error": 0.1, "most": 5}, "n = 5 is too few"),
    ],
)
def test_neurons_needed_reports_reason_for_missing_count(neuron_count, signal, arguments, reason):
    needed = neurons_needed(simulate_recording(neuron_count, 100, signal=signal), **arguments)
    assert needed.n is None and reason in needed.reason
    needed.plot().draw_without_rendering()


def test_max_count_equal_to_estimate_does_not_change_confidence_interval():
    recording = simulate_recording(neuron_count=6, trial_count=200, signal=1)
    unlimited = neurons_needed(recording, 0.2)
    assert unlimited.n < unlimited.n_high
    assert neurons_needed(recording, 0.2, most=unlimited.n) == replace(unlimited, log_floor=ANY)


def test_neuron_count_matches_ideal_observer_with_unequal_priors():
    recording = simulate_recording(neuron_count=10, trial_count=1000, signal=0.8)
    d_prime, log_odds = 0.8 * np.sqrt(5), np.log(4)
    error = np.array([0.8, 0.2]) @ norm.sf(d_prime / 2 + np.array([1, -1]) * log_odds / d_prime)
    assert neurons_needed(recording, error, prior1=0.2).n == pytest.approx(5, rel=0.2)
    with pytest.raises(InputError, match=r"^prior1 must be a number"):
        neurons_needed(recording, 0.1, prior1=0)


def test_curve_depends_on_seed_and_not_on_mutated_input():
    responses = np.random.default_rng(0).normal([[[0]], [[0.5]]], 1, (2, 50, 4))
    recording = recorded_population(*responses)
    expected = neurons_needed(recording, 0.3).curve.error
    responses[:] = 0
    assert np.array_equal(neurons_needed(recording, 0.3).curve.error, expected)
    assert not np.array_equal(neurons_needed(recording, 0.3, seed=1).curve.error, expected)


def test_plot_labels_extrapolated_segment():
    needed = estimate_count_from_cached_curve(0, 0.05)
    (axes,) = needed.plot().axes
    lines = {line.get_label(): line.get_xydata() for line in axes.lines}
    assert lines["Subsets of the recording"][-1, 0] == lines["Extrapolated"][0, 0] == 40
    assert lines["Neurons needed"].tolist() == [[needed.n, 0.05]]
    assert axes.get_title().endswith("extrapolated")
