"""Benchmark the population error functions against gx2, Monte Carlo sampling and test trials.

Run this command from the repository root: python -m tests.benchmarks.populations
"""

import resource
import sys
import warnings
from time import process_time

import gx2
import numpy as np
from scipy.optimize import brentq

from stereodev.config.filters import FilterSettings
from stereodev.config.populations import PopulationSettings
from stereodev.detection import (
    Sensor,
    discrete_population,
    gaussian_population,
    neurons_needed,
    optimal_thresholds,
    poisson_population,
    population_error,
    recorded_population,
    shared_noise_population,
)
from stereodev.experiments.populations.cells import EnergyCells, compare_error_predictions
from tests.benchmarks.measuring import print_header, print_row

MIN_SPEEDUP_OVER_GX2 = 2
MIN_SPEEDUP_OVER_SAMPLING = 1000
MAX_MEGABYTES = 1000
MAX_PREDICTION_GAP = 0.15
GX2_TOLERANCE = 1e-4  # the maximum error of gx2 in ln Pe; twice stereodev's proven error bound
GX2_SETTINGS = {
    "default": {},
    "imhof, loose": {"method": "imhof", "AbsTol": 1e-7, "RelTol": 1e-4},
    "imhof, tight": {"method": "imhof", "AbsTol": 0, "RelTol": 1e-13},
    **{method: {"method": method} for method in ("ruben", "pearson", "tail")},
}
# These methods allocate gigabytes for more than ten neurons.
GX2_SMALL_PROBLEM_SETTINGS = {method: {"method": method} for method in ("ifft", "ray")}


def measure_cpu_time(function, *arguments, max_calls=3):
    """Return the result of `function` and the minimum CPU seconds of up to `max_calls` calls."""
    seconds = []
    while len(seconds) < max_calls and sum(seconds) < 1:
        start = process_time()
        value = function(*arguments)
        seconds.append(process_time() - start)
    return value, min(seconds)


def make_gaussian_problem(neuron_count, error, rng):
    """Return two means and two random covariances whose Bayes error is about `error`."""
    cov0, other_covariance = (
        np.cov(rng.standard_normal((neuron_count, 3 * neuron_count))) for _ in range(2)
    )
    mixing_weight = 2 / np.sqrt(neuron_count)
    cov1, direction = (
        (1 - mixing_weight) * cov0 + mixing_weight * other_covariance,
        rng.standard_normal(neuron_count),
    )

    def build_problem(size):
        return np.zeros(neuron_count), size * direction / np.sqrt(neuron_count), cov0, cov1

    return build_problem(
        brentq(
            lambda size: compute_stereodev_log_error(*build_problem(size)) - np.log(error),
            0,
            40,
            xtol=0.05,
        )
    )


def compute_stereodev_log_error(*problem):
    return population_error(gaussian_population(*problem)).log_error


def compute_gx2_log_error(setting, mean0, mean1, cov0, cov1):
    # gx2's `norm_err` subtracts one tail from 1, which rounds errors below 1e-16 to zero.
    boundary = gx2.norm_class_opt_bd(mean0, cov0, mean1, cov1)
    tails = [
        gx2.cdf(0, *gx2.norm_quad_to_gx2_params(mean, cov, boundary), side=side, **setting)
        for mean, cov, side in ((mean0, cov0, "lower"), (mean1, cov1, "upper"))
    ]
    return float(np.log(np.mean(tails)))


def measure_speedup_over_gx2(rng):
    print_header("Neurons", "Pe", "Ours", "gx2's setting", "Its gap in ln Pe", "gx2", "Ratio")
    ratios = []
    for neuron_count in (10, 100, 1000):
        for error in (1e-2, 1e-9, 1e-30):
            problem = make_gaussian_problem(neuron_count, error, rng)
            log_error, seconds = measure_cpu_time(
                compute_stereodev_log_error, *problem, max_calls=9
            )
            measurements = []
            for name, setting in (
                GX2_SETTINGS | (GX2_SMALL_PROBLEM_SETTINGS if neuron_count <= 10 else {})
            ).items():
                try:
                    with warnings.catch_warnings(action="ignore"):
                        gx2_log_error, gx2_seconds = measure_cpu_time(
                            compute_gx2_log_error, setting, *problem, max_calls=9
                        )
                except ValueError:  # Ruben's series requires weights of equal sign.
                    continue
                gap = np.nan_to_num(abs(gx2_log_error - log_error), nan=np.inf, posinf=np.inf)
                measurements.append((max(gap, GX2_TOLERANCE), gx2_seconds, name, gap))
            # Select the fastest accurate setting, or else the most accurate one.
            _, gx2_seconds, name, gap = min(measurements)
            cells = "none is accurate", f"{gap:.0e}", "", ""
            if gap <= GX2_TOLERANCE:
                ratios.append(gx2_seconds / seconds)
                cells = name, f"{gap:.0e}", f"{1000 * gx2_seconds:,.1f} ms", f"{ratios[-1]:.1f}"
            print_row(f"{neuron_count:,}", f"{error:g}", f"{1000 * seconds:,.1f} ms", *cells)
    return min(ratios)


def sample_poisson_rates(neuron_count, rng):
    rates = rng.uniform(1, 10, neuron_count)
    return rates, rates * rng.lognormal(0, 2.63 / np.sqrt(neuron_count), neuron_count)


def measure_speedup_over_sampling(rng, trial_count=2000):
    rates = np.array(sample_poisson_rates(10_000, rng))
    probability, seconds = measure_cpu_time(lambda: population_error(poisson_population(*rates)))
    weights, threshold = np.log(rates[1] / rates[0]), np.sum(rates[1] - rates[0])

    def count_errors():
        filled = rng.integers(2, size=trial_count // 20)
        return np.sum((rng.poisson(rates[filled]) @ weights > threshold) != filled)

    error = np.exp(probability.log_error)
    required_trials = (1 - error) / error / 0.01**2  # for a standard error of 1%
    sampling_seconds = (
        measure_cpu_time(lambda: [count_errors() for _ in range(20)])[1]
        / trial_count
        * required_trials
    )
    print(
        f"\n10,000 Poisson neurons, Pe = {error:.4f} ± {probability.rel_error:.0e} of itself: "
        f"{1000 * seconds:.0f} ms. Sampling would need {required_trials:.1e} trials "
        f"and {sampling_seconds:,.0f} s, "
        f"or {sampling_seconds / seconds:,.0f} times as long."
    )
    return sampling_seconds / seconds


def benchmark_population_sizes(rng):
    def make_sensor_groups(count):
        probabilities = rng.uniform(0.1, 0.5, count)
        return [([1 - p, p], [1 - 1.05 * p, 1.05 * p], 1) for p in probabilities]

    one_bit, three_bit = (Sensor(thresholds=optimal_thresholds(count)) for count in (1, 3))
    print_header("Population", "Method", "rel_error", "Seconds")
    for name, build, arguments in [
        ("100,000 Poisson neurons", poisson_population, sample_poisson_rates(100_000, rng)),
        ("1,000,000 Poisson neurons", poisson_population, sample_poisson_rates(1_000_000, rng)),
        ("10,000 unequal one-bit sensors", discrete_population, [make_sensor_groups(10_000)]),
        (
            "10,000 sensors of one bit, shared noise",
            shared_noise_population,
            (one_bit, 10_000, 0.1),
        ),
        ("1,000,000 of three bits, shared noise", shared_noise_population, (three_bit, 10**6, 0.1)),
        ("200 trials of 10,000 neurons", recorded_population, rng.random((2, 100, 10_000))),
    ]:
        probability, seconds = measure_cpu_time(
            lambda b=build, a=arguments: population_error(b(*a))
        )
        print_row(name, probability.method, f"{probability.rel_error:.0e}", f"{seconds:.2f}")


def benchmark_recordings(rng):
    print_header("Neurons", "Trials of each stimulus", "Error, seconds", "Neurons needed, seconds")
    for neuron_count, trial_count in [(50, 300), (500, 300), (50, 3000), (500, 3000)]:
        responses = rng.standard_normal((2, trial_count, neuron_count))
        responses[1] += 3 / np.sqrt(neuron_count)
        _, error_seconds = measure_cpu_time(
            lambda r=responses: population_error(recorded_population(*r))
        )
        _, curve_seconds = measure_cpu_time(neurons_needed, recorded_population(*responses), 0.01)
        print_row(
            f"{neuron_count:,}", f"{trial_count:,}", f"{error_seconds:.3f}", f"{curve_seconds:.1f}"
        )


def benchmark_energy_cells():
    """Compare the predicted and measured error rates of energy cells at several cell counts.

    Return the largest amount by which their relative difference exceeds its tolerance. The planar
    stimuli have disparities of 0 and 1, with 10,000 training trials and 10,000 test trials at each
    disparity.
    """
    cells = EnergyCells(PopulationSettings(trials=10_000), FilterSettings(), image_width=62)
    *_, (_, cell_indices) = cells.select_cells()
    excesses = []
    responses, gaps = [cells.sample_responses(disparity, cell_indices) for disparity in (0, 1)], []
    print_header("Cells", "If independent", "Predicted", "Held out", "Gap", "Seconds")
    for count in (16, 35, 64, 128, 256, 512, 1050):
        comparison, seconds = measure_cpu_time(
            compare_error_predictions, *(trials[..., :count] for trials in responses), max_calls=1
        )
        gaps.append(comparison["covariance_error"] / comparison["measured_error"] - 1)
        # Both error rates are estimated from 20,000 trials, so a small rate has a large relative
        # error.
        counting_error = np.sqrt(2 / (20_000 * comparison["measured_error"]))
        excesses.append(abs(gaps[-1]) - max(MAX_PREDICTION_GAP, 2.5 * counting_error))
        errors = (
            f"{comparison[f'{estimator}_error']:.4f}"
            for estimator in ("independent", "covariance", "measured")
        )
        print_row(f"{count:,}", *errors, f"{gaps[-1]:+.1%}", f"{seconds:.2f}")
    return max(excesses)


def main():
    rng = np.random.default_rng(0)
    sampling_speedup, excess_gap = measure_speedup_over_sampling(rng), benchmark_energy_cells()
    benchmark_population_sizes(rng)
    benchmark_recordings(rng)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"\nPeak memory of all this: {megabytes:.0f} MB.")
    gx2_speedup = measure_speedup_over_gx2(np.random.default_rng(0))
    if (
        gx2_speedup < MIN_SPEEDUP_OVER_GX2
        or sampling_speedup < MIN_SPEEDUP_OVER_SAMPLING
        or megabytes > MAX_MEGABYTES
        or excess_gap > 0
    ):
        sys.exit(
            f"Expected speedups >= {MIN_SPEEDUP_OVER_GX2} over gx2 and "
            f">= {MIN_SPEEDUP_OVER_SAMPLING:,} over sampling, "
            f"at most {MAX_MEGABYTES} MB, and predictions within {MAX_PREDICTION_GAP:.0%} "
            "or 2.5 standard errors of counting."
        )


if __name__ == "__main__":
    main()
