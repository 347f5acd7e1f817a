"""Measure the accuracy values that the manual reports for recordings, on large samples.

Run from the repository's root: python -m tests.detection.recording_audit [--seed N] [check ...]
"""

import argparse

import numpy as np

from stereodev.detection import (
    UnprovenError,
    population_chernoff,
    population_equivocation,
    population_error,
    recorded_population,
)
from stereodev.detection.recordings.error_curve import estimate_error_curve
from stereodev.detection.recordings.neuron_count import estimate_neurons_needed
from stereodev.errors import InputError
from tests.detection.recording_cases import SimulatedNeurons

# The signal times √neurons, for each noise model.
SIGNAL_NORMS = {
    "gaussian": 3,
    "correlated": 3,
    "heavy": 3,
    "skewed": 3,
    "gain": 7,
}
DESIGNS = [  # neurons, trials of each stimulus, prior1
    (10, (5, 5), 0.5),
    (20, (25, 25), 0.5),
    (200, (30, 30), 0.5),
    (50, (300, 300), 0.5),
    (60, (300, 40), 0.5),
    (30, (200, 200), 0.1),
    (5, (2000, 1000), 0.3),
]
CURVES = [  # noise, its options, neurons, trials of each stimulus, signal, prior1
    ("gaussian", {}, 50, (300, 300), 0.4, 0.5),
    ("gaussian", {}, 120, (50, 50), 0.25, 0.5),
    ("correlated", {}, 50, (400, 200), 0.35, 0.25),
    ("heavy", {}, 50, (300, 300), 0.3, 0.5),
    ("gain", {}, 30, (300, 300), 0.7, 0.5),
    ("limited", {"floor": 0.07}, 50, (300, 300), 0.4, 0.5),
    ("limited", {"floor": 0.015}, 50, (300, 300), 0.4, 0.5),
    ("lapse", {}, 50, (300, 300), 0.4, 0.5),
]
TARGETS = (0.2, 0.1, 0.05, 0.03, 0.01)


def audit_intervals(rng, repeat_count=200):
    """Compare predicted errors and their intervals with the true errors of the same decoders."""
    print("noise, signal, neurons, trials, prior1: predicted, true, covered, rejected as drift")
    for noise, signal in [*SIGNAL_NORMS.items(), ("gaussian", 1), ("gaussian", 0)]:
        for neuron_count, trial_counts, prior1 in DESIGNS:
            rows = []
            for _ in range(repeat_count):
                rms_signal = signal / np.sqrt(neuron_count)
                neurons = SimulatedNeurons.sample_neurons(rng, noise, neuron_count, rms_signal)
                try:
                    recording = recorded_population(*neurons.sample_recording(rng, trial_counts))
                except InputError:
                    continue
                result = population_error(recording, prior1)
                error, low, high = np.exp([result.log_error, result.log_low, result.log_high])
                true_error = neurons.compute_true_error(rng, recording, prior1, draw_count=200_000)
                rows.append((error, true_error, low <= true_error <= high))
            error, true_error, covered = np.mean(rows, axis=0)
            print(
                f"{noise}, {signal}, {neuron_count}, {trial_counts}, {prior1}: {error:.4f}, "
                f"{true_error:.4f}, {covered:.1%}, {repeat_count - len(rows)}"
            )


def audit_shared_gain(rng, repeat_count=200):
    """Print the predicted error, the true error and the interval coverage under gain noise.

    Each recording has 300 trials per stimulus of 50 Poisson neurons, whose rates are sampled from
    10 × lognormal(0, 0.22).
    """
    rows = []
    for _ in range(repeat_count):
        neurons = SimulatedNeurons("gain", 10 * rng.lognormal(0, 0.22, (2, 50)))
        recording = recorded_population(*neurons.sample_recording(rng, (300, 300)))
        result, true_error = population_error(recording), neurons.compute_true_error(rng, recording)
        error, low, high = np.exp([result.log_error, result.log_low, result.log_high])
        rows.append((error, true_error, low <= true_error <= high))
    print("shared gain: {:.4f} predicted, {:.4f} true, {:.1%} covered".format(*np.mean(rows, 0)))


def audit_drift(rng, repeat_count=200, neuron_count=50, trial_count=200):
    """Print the rejection rate and the interval coverage for recordings with baseline drift.

    The coverage is measured on new trials with the same drift as the recording.
    """
    print("order, drift, its deviation: rejected, covered among the accepted")
    for order in ("blocks", "interleaved"):
        for kind in ("linear", "random walk"):
            for deviation in (0.03, 0.06, 0.1, 0.2):
                covered = []
                for _ in range(repeat_count):
                    neurons = SimulatedNeurons.sample_neurons(rng, "gaussian", neuron_count, 0.25)
                    steps = rng.standard_normal((2 * trial_count, neuron_count))
                    if kind == "linear":
                        steps[:] = steps[0]
                    drift = np.cumsum(steps, axis=0)
                    drift -= drift.mean(axis=0)
                    drift *= deviation / drift.std()
                    stimuli = np.repeat([0, 1], trial_count)
                    stimuli = stimuli if order == "blocks" else rng.permutation(stimuli)
                    trials = neurons.sample_recording(rng, [trial_count] * 2)
                    trials = [
                        noise + drift[stimuli == stimulus] for stimulus, noise in enumerate(trials)
                    ]
                    try:
                        recording = recorded_population(*trials, interleaved=order != "blocks")
                    except InputError:
                        continue
                    # The times of new trials are independent of their stimulus.
                    new_trials = neurons.sample_recording(rng, [10 * trial_count] * 2)
                    false_alarm, hit = (
                        recording.decide(noise + np.tile(drift, (5, 1))).mean()
                        for noise in new_trials
                    )
                    result = population_error(recording)
                    log_true = np.log((false_alarm + 1 - hit) / 2)
                    covered.append(result.log_low <= log_true <= result.log_high)
                rejected_fraction = 1 - len(covered) / repeat_count
                print(
                    f"{order}, {kind}, {deviation}: {rejected_fraction:.1%}, "
                    f"{sum(covered)} of {len(covered)}"
                )


def estimate_chernoff_and_equivocation(rng, neurons, recording, trial_count=40_000, bin_count=60):
    """Estimate the Chernoff distance and the equivocation from histograms of decoder scores."""
    trials = neurons.sample_recording(rng, [trial_count] * 2)
    scores = [responses @ recording.decoder.weights for responses in trials]
    edges = np.quantile(scores, np.linspace(0, 1, bin_count + 1))
    p0, p1 = (np.histogram(score, edges)[0] / trial_count + 1e-12 for score in scores)
    s = np.linspace(0, 1, 101)[:, None]
    equivocation = np.sum(p0 * np.log1p(p1 / p0) + p1 * np.log1p(p0 / p1)) / 2
    return -np.log(np.min(np.sum(p0 ** (1 - s) * p1**s, axis=1))), equivocation


def audit_gaussian_check(rng, repeat_count=60, neuron_count=20):
    """Count the recordings that pass the normality check, for each noise model.

    For those recordings, also print the relative errors of the Chernoff distance and the
    equivocation.
    """
    print("noise, trials: accepted; median and maximum error of Chernoff distance; of equivocation")
    for noise, signal in (SIGNAL_NORMS | {"gain": 4}).items():
        for trial_count in (200, 2000):
            relative_errors = []
            for _ in range(repeat_count):
                rms_signal = 0.8 * signal / np.sqrt(neuron_count)
                neurons = SimulatedNeurons.sample_neurons(rng, noise, neuron_count, rms_signal)
                trials = neurons.sample_recording(rng, [trial_count] * 2)
                recording = recorded_population(*trials, interleaved=True)
                try:
                    distance = population_chernoff(recording).distance
                except UnprovenError:
                    continue
                estimates = np.array([distance, np.exp(population_equivocation(recording))])
                relative_errors.append(
                    np.abs(
                        estimates / estimate_chernoff_and_equivocation(rng, neurons, recording) - 1
                    )
                )
            summary = (
                np.quantile(relative_errors, [0.5, 1], axis=0).T.round(2).tolist()
                if relative_errors
                else ""
            )
            print(f"{noise}, {trial_count}: {len(relative_errors)} of {repeat_count}; {summary}")


def compute_true_curve(rng, noise, options, sizes, trial_counts, signal, prior1):
    """Return the mean true error of decoders fitted to newly sampled neurons.

    The result has one element for each neuron count in `sizes`.
    """
    errors = []
    for size in sizes:
        true_errors = []
        for _ in range(int(np.clip(12_000 / size, 20, 300))):
            neurons = SimulatedNeurons.sample_neurons(rng, noise, size, signal, **options)
            trials = neurons.sample_recording(rng, trial_counts)
            recording = recorded_population(*trials, interleaved=True)
            true_errors.append(neurons.compute_true_error(rng, recording, prior1, draw_count=0))
        errors.append(np.mean(true_errors))
    return np.array(errors)


def audit_curves(rng, repeat_count=30):
    """Compare the estimated error curves and neuron counts with those from `compute_true_curve`."""
    for noise, options, neuron_count, trial_counts, signal, prior1 in CURVES:
        sizes = np.round(neuron_count * np.array([0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10])).astype(int)
        true_curve = compute_true_curve(rng, noise, options, sizes, trial_counts, signal, prior1)
        results, covered = {target: [] for target in TARGETS}, []
        for _ in range(repeat_count):
            neurons = SimulatedNeurons.sample_neurons(rng, noise, neuron_count, signal, **options)
            trials = neurons.sample_recording(rng, trial_counts)
            recording = recorded_population(*trials, interleaved=True)
            curve = estimate_error_curve(recording, prior1, rng)
            low, high = (
                np.exp(np.interp(sizes, curve.n, np.log(bound + 1e-300), right=np.nan))
                for bound in (curve.low, curve.high)
            )
            covered.append(
                np.where(np.isnan(low), np.nan, (low <= true_curve) & (true_curve <= high))
            )
            for target in TARGETS:
                results[target].append(
                    estimate_neurons_needed(recording, curve, target, prior1, None)
                )
        print(f"{noise} {options}, {neuron_count} neurons, {trial_counts} trials, prior1 {prior1}")
        print(f"  neurons {sizes}\n  true error {true_curve.round(4)}")
        print(f"  covered {np.nanmean(covered, axis=0).round(2)}")
        for target, estimates in results.items():
            true_n = np.interp(-np.log(target), -np.log(true_curve + 1e-300), sizes, right=np.inf)
            print(f"  error {target}: {summarise_counts(estimates, np.ceil(true_n))}")


def summarise_counts(estimates, true_n):
    covered = [estimate.n_low <= true_n <= (estimate.n_high or np.inf) for estimate in estimates]
    indices = [index for index, estimate in enumerate(estimates) if estimate.n is not None]
    summary = f"true n {true_n:g}, covered {sum(covered)} of {len(estimates)}"
    if indices:
        counts = [
            (estimate.n, estimate.n_low, estimate.n_high or np.inf)
            for estimate in estimates
            if estimate.n is not None
        ]
        covered_count = sum(covered[index] for index in indices)
        summary += f"; {len(indices)} give n, and {covered_count} of those "
        summary += "cover; median {:g} ({:g} to {:g})".format(*np.median(counts, axis=0))
    return summary


AUDITS = {
    "intervals": audit_intervals,
    "gain": audit_shared_gain,
    "drift": audit_drift,
    "gaussian": audit_gaussian_check,
    "curves": audit_curves,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", choices=list(AUDITS))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.checks or AUDITS:
        AUDITS[name](np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main()
