"""Measure the accuracy values that the detector's manual reports, on more cases than the tests.

Run from the repository root: python -m tests.detection.audit [populations ...]
"""

import sys
from collections import Counter
from itertools import product

import numpy as np

from stereodev.detection import (
    Sensor,
    UnprovenError,
    analytic_score,
    bayes_arm,
    error_probability,
    hard_information,
    importance_sample,
    log_equivocation,
    optimal_thresholds,
    population_error,
    simulate_error,
)
from stereodev.detection.imax import train_imax
from stereodev.detection.solvers.shared_bracket import compute_bracketed_error
from tests.detection import cases
from tests.detection.population_cases import CASE_SAMPLERS, REFERENCE_ROUNDING

DEFAULT_SENSORS = [Sensor(thresholds=optimal_thresholds(bits)) for bits in (1, 2, 3)]


def audit_solvers_against_binomial_sums(rng):
    """Compare the error probability and the equivocation with exact binomial sums.

    Each sensor has 16 levels that encode four independent bits, so the binomial sums apply.
    """
    error_ratios, equivocation_errors = [], []
    for _ in range(200):
        n, prior1 = int(10 ** rng.uniform(0.5, 6)), cases.sample_prior(rng)
        first, second = np.sort(rng.random((2, 2)) ** rng.choice([1, 1, 5], (2, 2)))
        p0, p1, expected = cases.build_mixed_bit_case(first, second, n, prior1)
        result = error_probability(p0, p1, n, prior1)
        error_ratios.append(abs(np.expm1(result.log_error - expected)) / result.rel_error)

        n = min(n, 100_000)  # For larger n, the rounding error of the reference exceeds 1e-9.
        p0, p1, expected = cases.build_repeated_bit_case(first, n, prior1)
        result = error_probability(p0, p1, n, prior1)
        error_ratios.append(abs(np.expm1(result.log_error - expected[0])) / result.rel_error)
        equivocation_errors.append(abs(log_equivocation(p0, p1, n, prior1) - expected[3]))
    print(
        f"16 levels, {len(error_ratios)} cases: "
        f"true error / rel_error is at most {max(error_ratios):.5f}"
    )
    print(
        f"16 levels, {len(equivocation_errors)} cases: "
        f"the error of ln equivocation is at most {max(equivocation_errors):.0e}"
    )


def audit_numerically_difficult_cases(rng):
    """Print the methods, error bounds and `UnprovenError` counts for `cases.FAMILIES`."""
    results, unproven_counts = [], Counter()
    for family in cases.FAMILIES * 200:
        pmfs = cases.sample_pmf_pair(family, rng.choice([3, 4, 5, 8, 12, 16, 16]), rng)
        problem = *pmfs, int(10 ** rng.uniform(0.7, 6)), cases.sample_prior(rng)
        for function in (error_probability, log_equivocation, hard_information):
            try:
                result = function(*problem)
                results += [result] if function is error_probability else []
            except UnprovenError:
                unproven_counts[function.__name__] += 1
    bounds = np.array([result.rel_error for result in results])
    print(f"{len(results)} hard cases, by {dict(Counter(result.method for result in results))}")
    print(f"  rel_error is at most {bounds.max():.1e}, and above 0.001 in {(bounds > 1e-3).sum()}")
    print(f"  unproven: {dict(unproven_counts)}")


def audit_populations(rng):
    """Compare `population_error` with a brute-force reference for each kind in `CASE_SAMPLERS`."""
    for kind, sample_case in CASE_SAMPLERS.items():
        error_ratios, bounds = [], []
        for _ in range(200):
            population, prior1, (expected, *_) = sample_case(rng)
            results = [population_error(population, prior1)]
            results += [compute_bracketed_error(population, prior1)] if kind == "shared" else []
            for result in results if np.isfinite(expected) else ():
                true_error = abs(np.expm1(result.log_error - expected))
                error_ratios.append(true_error / (result.rel_error + REFERENCE_ROUNDING))
                bounds.append(result.rel_error)
        print(f"{kind}, 200 cases: rel_error is at most {max(bounds):.0e}")
        print(f"  true error / rel_error is at most {max(error_ratios):.4f}")


def audit_saddlepoint(_):
    """Report the maximum relative error of the saddlepoint method for `DEFAULT_SENSORS`."""
    for bits, sensor in enumerate(DEFAULT_SENSORS, 1):
        counts = [*range(30, 200), *range(200, 1001, 25)]
        results = [error_probability(*sensor.pmfs(), n, method="saddlepoint") for n in counts]
        max_error = max(result.rel_error for result in results)
        print(f"Saddlepoint, {bits} bits, N from 30 to 1,000: error of at most {max_error:.3%}")


def audit_coverage(rng):
    """Report the coverage of the 95% confidence intervals from plain and importance sampling."""
    coverage = {"plain": [], "importance": []}
    for sensor, (small_n, large_n) in product(DEFAULT_SENSORS, [(1, 10), (3, 100), (10, 1000)]):
        pmfs = sensor.pmfs()
        exact = {n: error_probability(*pmfs, n).log_error for n in (small_n, large_n)}
        for _ in range(300):
            plain = simulate_error(sensor, small_n, trials=5000, seed=rng)
            tilted = importance_sample(*pmfs, large_n, trials=5000, seed=rng)
            coverage["plain"].append(plain.log_low <= exact[small_n] <= plain.log_high)
            coverage["importance"].append(tilted.log_low <= exact[large_n] <= tilted.log_high)
    for sampling, is_covered in coverage.items():
        print(f"95% intervals, {sampling}: {np.mean(is_covered):.1%} of {len(is_covered)} cover")


def audit_imax(rng):
    """Report the maximum ratio of the error of Imax arms to the Bayes error."""
    sensor, ratios = Sensor(), []
    for n, _ in product(range(1, 17), range(10)):
        arms = [*train_imax(sensor, n, seed=rng), bayes_arm(sensor, n)]
        *learned, optimal = (analytic_score((arm, arm), sensor).log_error for arm in arms)
        ratios += [np.exp(log_error - optimal) for log_error in learned]
    print(f"Imax, N from 1 to 16, {len(ratios)} arms: at most {max(ratios) - 1:.1%} above Bayes")


AUDITS = {
    "saddlepoint": audit_saddlepoint,
    "known_answers": audit_solvers_against_binomial_sums,
    "hard_cases": audit_numerically_difficult_cases,
    "coverage": audit_coverage,
    "imax": audit_imax,
    "populations": audit_populations,
}


def main():
    for name, run_audit in AUDITS.items():
        if name in (sys.argv[1:] or AUDITS):
            run_audit(np.random.default_rng(0))


if __name__ == "__main__":
    main()
