"""Arithmetic on natural logarithms of probabilities, where −inf represents zero."""

import numpy as np
from numpy.typing import ArrayLike

EPSILON = float(np.finfo(float).eps)
LOG_HALF = float(np.log(0.5))


def compute_log(values: ArrayLike) -> np.ndarray:
    """Return the natural logarithm of `values`, without a divide-by-zero warning for zeros."""
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(values))


def compute_log_sum(log_terms: ArrayLike) -> float:
    """Return ln Σ exp(`log_terms`).

    SciPy's `logsumexp` takes 0.1 ms to validate its arguments, which is too slow for inner loops.
    """
    log_terms = np.asarray(log_terms)
    maximum = log_terms.max(initial=-np.inf)
    if not np.isfinite(maximum):
        return float(maximum)
    return float(maximum + np.log(np.exp(log_terms - maximum).sum()))


def compute_log_complement(log_p: ArrayLike) -> np.ndarray:
    """Return ln(1 − p) for p = exp(`log_p`), with full precision for p near 0 and near 1."""
    log_p = np.minimum(log_p, 0.0)
    with np.errstate(divide="ignore"):
        return np.where(log_p > LOG_HALF, np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def bound_relative_error(log_value: float, log_error_bound: float) -> float:
    """Convert an absolute error bound to a bound on |value / true value − 1|.

    `log_value` and `log_error_bound` are the logarithms of the value and of its absolute error
    bound.
    """
    if log_error_bound >= log_value:
        return np.inf
    fraction = np.exp(log_error_bound - log_value)
    return float(fraction / (1 - fraction)) if fraction < 1 else np.inf
