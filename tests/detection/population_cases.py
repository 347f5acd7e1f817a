"""Random populations, each with a brute-force reference result that doesn't use the solvers.

A case is a tuple (population, prior1, reference). The reference is the result of `sum_outcomes`.
For a Gaussian population, the reference contains only the log error probability.
"""

import json
from functools import reduce
from pathlib import Path

import numpy as np
from scipy import integrate, stats
from scipy.special import gammaln, logsumexp, xlogy

from stereodev.detection import (
    Sensor,
    discrete_population,
    gaussian_population,
    poisson_population,
    shared_noise_population,
)
from tests.detection.cases import (
    FAMILIES,
    enumerate_type_classes,
    sample_pmf_pair,
    sample_prior,
    sum_outcomes,
)

REFERENCE_ROUNDING = 1e-10  # The relative error of the brute-force sums in double precision.
# These values come from direct sums and one-dimensional integrals.
REFERENCES = json.loads(Path(__file__).with_name("reference_populations.json").read_text())


def build_reference_population(case):
    """Return the population that `case`, an element of `REFERENCES`, describes."""
    if case["kind"] == "discrete":
        return discrete_population(case["groups"])
    if case["kind"] == "poisson":
        return poisson_population(case["rates0"], case["rates1"], case["counts"])
    if case["kind"] == "shared":
        sensor = Sensor(case["means"], case["sigma"], case["thresholds"])
        return shared_noise_population(sensor, case["n"], case["correlation"])
    identity, ones = np.eye(case["n"]), np.ones(case["n"])
    return gaussian_population(
        0 * ones, case["mean1"] * ones, identity, case["variance1"] * identity
    )


def sum_product_outcomes(factors, prior1):
    """Return the result of `sum_outcomes` for the joint distribution of independent `factors`.

    Each factor is a pair of log probability arrays, for H0 and for H1.
    """
    log_p0, log_p1 = (
        reduce(np.add.outer, [factor[hypothesis] for factor in factors]).ravel()
        for hypothesis in (0, 1)
    )
    return sum_outcomes(log_p0 + np.log1p(-prior1), log_p1 + np.log(prior1), prior1)


def sample_discrete_case(rng):
    groups, factors, prior1 = [], [], sample_prior(rng)
    for _ in range(group_count := rng.integers(2, 5)):
        level_count = rng.integers(2, 4)
        pmfs = sample_pmf_pair(rng.choice(FAMILIES), level_count, rng)
        n = int(rng.integers(1, 2 + 60_000 ** (1 / group_count / (level_count - 1))))
        counts = enumerate_type_classes(n, level_count)
        log_multinomials = gammaln(n + 1) - gammaln(counts + 1).sum(axis=1)
        groups.append((*pmfs, n))
        factors.append([log_multinomials + xlogy(counts, pmf).sum(axis=1) for pmf in pmfs])
    return discrete_population(groups), prior1, sum_product_outcomes(factors, prior1)


def sample_poisson_case(rng):
    neuron_count, prior1 = rng.integers(1, 4), rng.choice([0.5, rng.uniform(0.01, 0.99), 1e-5])
    max_rate = {1: 2000, 2: 60, 3: 5}[neuron_count]
    rates = max_rate * 10 ** rng.uniform(-rng.choice([0.1, 1, 5]), 0, (2, neuron_count))
    rates *= rng.random(rates.shape) > 0.1
    if rng.random() < 0.2:
        rates[1] = rates[0, ::-1]  # Mirrored rates produce ties.
    spikes = np.arange(int(max_rate + 12 * np.sqrt(max_rate) + 15))
    factors = [stats.poisson.logpmf(spikes, pair[:, None]) for pair in rates.T]
    return poisson_population(*rates), prior1, sum_product_outcomes(factors, prior1)


def sample_gaussian_case(rng):
    """Sample a Gaussian population, a prior and the reference log error probability.

    The responses are a random linear transformation of n + 1 independent dimensions. In n
    dimensions, H1 changes the mean and the variance by the same amounts. In the last dimension, H1
    changes only the mean. The squared norm of the n dimensions has a non-central χ² distribution,
    so the reference is a one-dimensional integral over its density.
    """
    n, prior1 = int(10 ** rng.uniform(0, 1.7)), rng.choice([0.5, rng.uniform(0.01, 0.99)])
    variance = np.exp(rng.choice([-1, 1]) * rng.uniform(0.1, 2))
    shift, d_prime = rng.uniform(0.3, 2, 2)
    # With more neurons than dimensions, both covariances are singular.
    mixing = rng.standard_normal((n + 1 + rng.choice([0, 0, 3]), n + 1))
    mixing += 2 * np.sqrt(n) * np.eye(*mixing.shape)
    mixing *= 10 ** rng.uniform(-4, 4, (len(mixing), 1))
    mean0 = mixing @ rng.standard_normal(n + 1)
    population = gaussian_population(
        mean0,
        mean0 + mixing @ np.r_[np.full(n, shift), d_prime],
        mixing @ mixing.T,
        mixing * np.r_[np.full(n, variance), 1] @ mixing.T,
    )
    # The n dimensions add curvature × |x − centre|² + constant to the posterior log odds.
    curvature, centre = (1 - 1 / variance) / 2, shift / (1 - variance)
    log_prior_odds = np.log(prior1 / (1 - prior1))
    constant = -n * (np.log(variance) + shift**2 / (variance - 1)) / 2 + log_prior_odds
    error = 0
    for prior, mean, scale, sign in [(1 - prior1, 0, 1, 1), (prior1, shift, variance, -1)]:
        squares = stats.ncx2(n, n * (mean - centre) ** 2 / scale, scale=scale)
        radii = np.linspace(0, np.sqrt(squares.mean() + 40 * squares.std()), 20_001)
        radii = (radii[1:] + radii[:-1]) / 2
        rates = stats.norm.cdf(sign * (curvature * radii**2 + constant) / d_prime - d_prime / 2)
        error += prior * np.sum(2 * radii * squares.pdf(radii**2) * rates) * (radii[1] - radii[0])
    return population, prior1, [np.log(error)]


def sample_shared_noise_case(rng):
    bits, prior1 = rng.integers(1, 3), rng.choice([0.5, rng.uniform(0.05, 0.95)])
    n, correlation = int(rng.integers(2, 60 if bits == 1 else 14)), rng.uniform(0.01, 0.9)
    sigma, flip = 10 ** rng.uniform(-0.5, 0.5), rng.choice([0, 0, 0.1])
    thresholds = np.sort(rng.normal(0.5, sigma / 2, 2**bits - 1))
    channel = reduce(np.kron, [np.array([[1 - flip, flip], [flip, 1 - flip]])] * bits)
    counts, z = enumerate_type_classes(n, 2**bits), np.linspace(-14, 14, 2801)
    log_multinomials, log_p = gammaln(n + 1) - gammaln(counts + 1).sum(axis=1), []
    for mean in (0, 1):
        latent = mean + sigma * np.sqrt(correlation) * z[:, None]
        cdfs = stats.norm.cdf(thresholds, latent, sigma * np.sqrt(1 - correlation))
        pmfs = np.maximum(np.diff(cdfs, prepend=0, append=1) @ channel, 1e-300)
        joint_density = np.exp(counts @ np.log(pmfs).T + stats.norm.logpdf(z))
        log_p.append(log_multinomials + np.log(integrate.simpson(joint_density, x=z)))
    assert abs(logsumexp(log_p[0])) < 1e-9
    population = shared_noise_population(Sensor((0, 1), sigma, thresholds, flip), n, correlation)
    return population, prior1, sum_product_outcomes([log_p], prior1)


def sample_gaussian_trials(rng, neuron_count, trial_counts, d_prime):
    """Return correlated Gaussian responses to both stimuli, and the function `compute_true_error`.

    That function returns the exact error probability of a recording's decoder on new trials.
    """
    root = np.linalg.cholesky(0.7 * np.eye(neuron_count) + 0.3)
    signal = rng.standard_normal(neuron_count)
    mean = root @ signal * d_prime / np.linalg.norm(signal)

    def compute_true_error(recording, prior1):
        weights, offset = recording.decoder[:2]
        scores = offset - recording.compute_threshold(prior1) + np.array([0, weights @ mean])
        false_alarm, hit = stats.norm.cdf(scores / np.linalg.norm(weights @ root))
        return (1 - prior1) * false_alarm + prior1 * (1 - hit)

    noise0, noise1 = (rng.standard_normal((count, neuron_count)) @ root.T for count in trial_counts)
    return noise0, noise1 + mean, compute_true_error


CASE_SAMPLERS = {
    "discrete": sample_discrete_case,
    "poisson": sample_poisson_case,
    "gaussian": sample_gaussian_case,
    "shared": sample_shared_noise_case,
}
