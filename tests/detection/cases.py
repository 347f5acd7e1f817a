"""Numerically difficult test distributions, and reference results that don't use the solvers."""

import json
from pathlib import Path

import mpmath
import numpy as np
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp, xlogy

from stereodev.detection import Sensor

FAMILIES = ("random", "sparse", "zero entries", "symmetric", "lattice", "near lattice")
FAMILIES += ("weak signal", "low noise", "noisy channel")
# Each reference value is a sum over all type classes with 60-digit precision. Cases with four
# levels and more than 60 sensors use double precision.
REFERENCE_SUMS = json.loads(Path(__file__).with_name("reference_sums.json").read_text())


def sample_pmf_pair(family, level_count, rng):
    """Sample the distributions p0 and p1 over `level_count` levels from `family`.

    `family` is an element of `FAMILIES`. In the family "lattice", the log-likelihood ratios differ
    by integer multiples of a common span.
    """
    p0, p1 = rng.dirichlet(np.full(level_count, 0.05 if family == "sparse" else 1.0), 2)
    if family == "zero entries":
        p0[0] = 0
        p1[-1] *= rng.integers(2)
    elif family == "symmetric":
        p1 = p0[::-1]
    elif family in ("lattice", "near lattice"):
        span = 10 ** rng.uniform(-1.5, 1.7)
        ratios = span * rng.choice(np.arange(-8, 9), level_count, replace=False)
        if family == "near lattice":
            ratios += 10 ** rng.uniform(-9, -1) * rng.standard_normal(level_count)
        p0, p1 = p0 * np.exp(-ratios / 2), p0 * np.exp(ratios / 2)
    elif family == "weak signal":
        p1 = p0 * np.exp(10 ** rng.uniform(-6, -1) * rng.standard_normal(level_count))
    elif family in ("low noise", "noisy channel"):
        uniform = np.linspace(0, 1, level_count + 1)[1:-1]
        thresholds = uniform if rng.integers(2) else np.sort(rng.random(level_count - 1))
        can_flip = family == "noisy channel" and level_count in (2, 4, 8, 16)
        flip = 10 ** rng.uniform(-12, -0.5) if can_flip else 0
        p0, p1 = np.exp(Sensor((0, 1), 10 ** rng.uniform(-2, -0.5), thresholds, flip).log_pmfs())
    return p0 / p0.sum(), p1 / p1.sum()


def sample_prior(rng):
    return rng.choice([0.5, 0.5, rng.uniform(0.01, 0.99), 10 ** rng.uniform(-40, -2), 1 - 1e-9])


@st.composite
def draw_problem(draw, level_counts, sensor_counts):
    """Draw a tuple (p0, p1, n, prior1) for a property-based test.

    `level_counts` and `sensor_counts` are the Hypothesis strategies for len(p0) and for n.
    """
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    pmfs = sample_pmf_pair(draw(st.sampled_from(FAMILIES)), draw(level_counts), rng)
    return *pmfs, draw(sensor_counts), sample_prior(rng)


def enumerate_type_classes(n, level_count):
    """Return every vector of `level_count` non-negative integers that sum to `n`, one per row."""
    if level_count == 2:
        return np.column_stack([np.arange(n + 1), np.arange(n, -1, -1)])
    tails = (enumerate_type_classes(n - first, level_count - 1) for first in range(n + 1))
    return np.vstack([np.insert(tail, 0, first, axis=1) for first, tail in enumerate(tails)])


def compute_brute_force_reference(p0, p1, n, prior1):
    """Return the four log quantities of `sum_outcomes` for `n` identical sensors.

    The sums run over all type classes.
    """
    counts = enumerate_type_classes(n, len(p0))
    log_multinomials = gammaln(n + 1) - gammaln(counts + 1).sum(axis=1)
    log_a = np.log1p(-prior1) + log_multinomials + xlogy(counts, p0).sum(axis=1)
    log_b = np.log(prior1) + log_multinomials + xlogy(counts, p1).sum(axis=1)
    return sum_outcomes(log_a, log_b, prior1)


def sum_outcomes(log_a, log_b, prior1):
    """Return the logs of the error probability, false-alarm rate, miss rate and equivocation.

    `log_a` and `log_b` are the joint log probabilities of each outcome with H0 and H1.
    """
    is_ambiguous = np.isfinite(log_a) & np.isfinite(log_b)
    log_a, log_b = log_a[is_ambiguous], log_b[is_ambiguous]
    if not is_ambiguous.any():
        return np.full(4, -np.inf)
    is_tie = np.abs(log_a - log_b) < 1e-14 * (10 + np.abs(log_a))
    h1_probability = np.where(is_tie, 0.5, log_b > log_a)

    def compute_log_softplus(x):
        return np.where(x < -40, x, np.log(np.logaddexp(0, np.maximum(x, -40))))

    with np.errstate(divide="ignore"):
        log_entropy_terms = [
            log_a + compute_log_softplus(log_b - log_a),
            log_b + compute_log_softplus(log_a - log_b),
        ]
        return np.array(
            [
                logsumexp(np.minimum(log_a, log_b)),
                logsumexp(log_a + np.log(h1_probability)) - np.log1p(-prior1),
                logsumexp(log_b + np.log(1 - h1_probability)) - np.log(prior1),
                logsumexp(log_entropy_terms),
            ]
        )


def build_mixed_bit_case(first, second, n, prior1):
    """Return p0, p1 and the exact log error probability for `n` sensors with 16 levels.

    Each level encodes four independent bits. Two bits have the distribution `first`, and two have
    the distribution `second`. Each distribution is an ascending pair (P(1|H0), P(1|H1)). The number
    of set bits of each kind is binomial, so the reference takes O(n log n) time.
    """
    p0, p1 = (
        np.einsum("i,j,k,l->ijkl", *([1 - bit[h], bit[h]] for bit in (first, second) * 2)).ravel()
        for h in (0, 1)
    )
    ones = np.arange(2 * n + 1)
    log_binomials = gammaln(2 * n + 1) - gammaln(ones + 1) - gammaln(2 * n - ones + 1)
    a1, b1, a2, b2 = (
        log_binomials + ones * np.log(q) + (2 * n - ones) * np.log1p(-q) for q in (*first, *second)
    )
    a1, b1 = a1 + np.log1p(-prior1), b1 + np.log(prior1)
    cutoffs = np.searchsorted(b2 - a2, a1 - b1)
    upper_tails = np.r_[np.logaddexp.accumulate(a2[::-1])[::-1], -np.inf]
    lower_tails = np.r_[-np.inf, np.logaddexp.accumulate(b2)]
    return p0, p1, logsumexp([a1 + upper_tails[cutoffs], b1 + lower_tails[cutoffs]])


def build_repeated_bit_case(bit, n, prior1):
    """Return p0, p1 and the brute-force reference results for `n` sensors with 16 levels.

    Each level encodes four independent bits with the distribution `bit`, which is the pair
    (P(1|H0), P(1|H1)). The reference takes O(n) time. The log-likelihood ratios lie on a lattice,
    so ties can be frequent.
    """
    p0, p1 = (np.einsum("i,j,k,l->ijkl", *[[1 - q, q]] * 4).ravel() for q in bit)
    return p0, p1, compute_brute_force_reference(*([1 - q, q] for q in bit), 4 * n, prior1)


def integrate_log_equivocation(p0, p1, n):
    """Return the log equivocation for equal priors by quadrature with 30-digit precision.

    The distribution of the log-likelihood ratio must have no gap around zero.
    """
    with mpmath.workdps(30):
        p0, p1 = ([mpmath.mpf(p) / mpmath.fsum(pmf) for p in pmf] for pmf in (p0, p1))

        def compute_log_z(s):
            return mpmath.log(mpmath.fsum(a * (b / a) ** s for a, b in zip(p0, p1, strict=True)))

        alpha = mpmath.findroot(lambda s: mpmath.diff(compute_log_z, s), 0.5)
        width = 1 / mpmath.sqrt(n * mpmath.diff(compute_log_z, alpha, 2))
        log_peak = n * compute_log_z(alpha)

        def evaluate_integrand(t):
            s = alpha + 1j * t
            characteristic = mpmath.exp(n * compute_log_z(s) - log_peak)
            return (characteristic / (s * (1 - s) * mpmath.sinpi(s))).real

        breakpoints = [0, 4 * width, 12 * width]
        integral = mpmath.quad(evaluate_integrand, breakpoints, method="gauss-legendre")
        return float(log_peak + mpmath.log(integral / 2))
