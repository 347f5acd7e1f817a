"""Benchmark the time and memory of `error_probability`, compared with enumeration in SciPy.

Run this command from the repository root: python -m tests.benchmarks.detector
"""

import sys
import timeit
import tracemalloc
from functools import partial

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multinomial

from stereodev.detection import error_probability, log_equivocation, optimal_thresholds, sensor_pmfs
from tests.detection.cases import enumerate_type_classes

MIN_SPEEDUP = 100
MAX_MEGABYTES = 1000
SIZES = [(1, 1000), (1, 1_000_000), (2, 300), (2, 1000), (2, 10_000), (3, 20), (3, 1000)]
SIZES += [(4, 10), (4, 1000), (4, 1_000_000), (6, 10_000)]


def measure_min_seconds(function, repeat_count):
    return min(timeit.repeat(function, number=1, repeat=repeat_count))


def measure_speedup_over_scipy():
    n, pmfs = 300, sensor_pmfs(thresholds=[-0.5, 0.5, 1.5], flip=0.05)
    counts = enumerate_type_classes(n, 4)  # The enumeration is excluded from SciPy's time.

    def compute_scipy_log_error():
        return logsumexp(np.minimum(*(multinomial.logpmf(counts, n, p) for p in pmfs))) - np.log(2)

    def compute_stereodev_log_error():
        return error_probability(*pmfs, n, method="exact").log_error

    scipy_seconds = measure_min_seconds(compute_scipy_log_error, 3)
    stereodev_seconds = measure_min_seconds(compute_stereodev_log_error, 30)
    print(
        f"Four levels, N = {n}: SciPy {scipy_seconds:.2f} s, "
        f"exact {1000 * stereodev_seconds:.1f} ms."
    )
    difference = abs(compute_scipy_log_error() - compute_stereodev_log_error())
    speedup = scipy_seconds / stereodev_seconds
    print(f"That is {speedup:.0f} times as fast, and ln Pe differs by {difference:.0e}.\n")
    return speedup


def benchmark_sensor_counts():
    print("| Levels | N | Method | rel_error | Pe | Equivocation | Memory allocated |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    max_megabytes = 0
    for bits, n in SIZES:
        pmfs = sensor_pmfs(thresholds=optimal_thresholds(bits))
        compute_error = partial(error_probability, *pmfs, n)
        compute_equivocation = partial(log_equivocation, *pmfs, n)
        tracemalloc.start()
        probability, _ = compute_error(), compute_equivocation()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        max_megabytes = max(max_megabytes, megabytes)
        print(
            f"| {2**bits} | {n:,} | {probability.method} | {probability.rel_error:.0e} "
            f"| {1000 * measure_min_seconds(compute_error, 3):.1f} ms "
            f"| {1000 * measure_min_seconds(compute_equivocation, 3):.1f} ms "
            f"| {megabytes:.0f} MB |"
        )
    return max_megabytes


def main():
    speedup, megabytes = measure_speedup_over_scipy(), benchmark_sensor_counts()
    if speedup < MIN_SPEEDUP or megabytes > MAX_MEGABYTES:
        sys.exit(
            f"Expected a speedup >= {MIN_SPEEDUP} over SciPy within {MAX_MEGABYTES} MB, "
            f"got {speedup:.0f} and {megabytes:.0f} MB."
        )


if __name__ == "__main__":
    main()
