"""Validation and simultaneous diagonalisation of two covariance matrices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh, solve_triangular, svd
from scipy.linalg.lapack import dpocon, dpstrf

from stereodev.detection.checks import check_array, check_neuron_values
from stereodev.detection.logspace import EPSILON
from stereodev.errors import InputError

MAX_MAGNITUDE = 1e30  # The limit on means and covariances, so that their powers don't overflow.
MAX_CORRELATED_NEURONS = 5000
CORRELATION_TOLERANCE = 1e-5  # The tolerance is large enough for single-precision input.
# Below this ratio of the smallest to the largest variance, use the slower, more accurate SVD.
MIN_VARIANCE_RATIO = 1e-4


class IndependentDimensions(NamedTuple):
    """Independent Gaussian dimensions, each N(0, 1) under H0 and N(shift, variance) under H1."""

    shifts: np.ndarray
    variances: np.ndarray
    relative_error: float  # A bound on the relative error of `shifts` and `variances`.


class _CholeskyFactor(NamedTuple):
    """A pivoted Cholesky factor `root` of a covariance matrix, which equals `root @ root.T`.

    The submatrix `root[pivots]` is lower triangular.
    """

    root: np.ndarray  # (neurons, rank)
    pivots: np.ndarray  # (rank,): the neurons whose noise determines that of all others
    scales: np.ndarray  # (neurons,): standard deviations
    condition_number: float


def check_covariance(name: str, values: ArrayLike, neuron_count: int) -> np.ndarray:
    """Validate the covariance `values` of `neuron_count` neurons.

    Return the variances, of shape (neuron_count,), if the covariance is diagonal. Otherwise return
    the symmetrised matrix.
    """
    matrix = np.atleast_1d(check_array(name, values))
    if matrix.shape not in ((neuron_count,), (neuron_count, neuron_count)):
        raise InputError(
            f"{name} must be of shape ({neuron_count}, {neuron_count}) to match the means, or "
            f"contain {neuron_count} variances, got shape {matrix.shape}"
        )
    if matrix.ndim == 1:
        return check_neuron_values(name, matrix, 0, MAX_MAGNITUDE)
    variances = check_neuron_values(f"{name}'s diagonal", matrix.diagonal(), 0, MAX_MAGNITUDE)
    if np.count_nonzero(matrix) == np.count_nonzero(variances):
        return variances
    if neuron_count > MAX_CORRELATED_NEURONS:
        raise InputError(
            f"{name} must have at most {MAX_CORRELATED_NEURONS:,} neurons unless it is diagonal, "
            f"got {neuron_count:,}"
        )
    std_products = np.outer(np.sqrt(variances), np.sqrt(variances))
    if (is_invalid := np.abs(matrix) > (1 + CORRELATION_TOLERANCE) * std_products).any():
        raise InputError(
            f"{name} must be positive semi-definite, got a correlation beyond ±1 at index "
            f"{np.argwhere(is_invalid)[0].tolist()}"
        )
    if (is_invalid := np.abs(matrix - matrix.T) > CORRELATION_TOLERANCE * std_products).any():
        row, column = np.argwhere(is_invalid)[0]
        raise InputError(
            f"{name} must be symmetric, got {matrix[row, column]:g} at index [{row}, {column}] "
            f"and {matrix[column, row]:g} at index [{column}, {row}]"
        )
    return (matrix + matrix.T) / 2


def diagonalize_covariances(
    mean_difference: np.ndarray, cov0: np.ndarray, cov1: np.ndarray
) -> IndependentDimensions | None:
    """Transform two Gaussians to a basis that whitens `cov0` and diagonalises `cov1`.

    Return None if the distributions have different supports. In that case a linear combination of
    the responses is constant under one hypothesis, so the hypotheses can be distinguished without
    error.
    """
    if cov0.ndim == cov1.ndim == 1:
        is_noisy = cov0 > 0
        if (is_noisy != (cov1 > 0)).any() or mean_difference[~is_noisy].any():
            return None
        shifts = mean_difference[is_noisy] / np.sqrt(cov0[is_noisy])
        return _build_dimensions(shifts, cov1[is_noisy] / cov0[is_noisy], 4 * EPSILON)

    factor0 = _factorize_covariance("cov0", cov0)
    is_equal = cov1 is cov0 or np.array_equal(cov0, cov1)
    factor1 = factor0 if is_equal else _factorize_covariance("cov1", cov1)
    shift = _whiten_vectors(factor0, mean_difference[:, None])
    if shift is None or factor0.pivots.size != factor1.pivots.size:
        return None
    relative_error = 4 * EPSILON * (factor0.condition_number + factor1.condition_number)
    if is_equal:
        return _build_dimensions(shift[:, 0], np.ones(len(shift)), relative_error)
    root = _whiten_vectors(factor0, factor1.root)
    if root is None:
        return None

    variances, basis = eigh(root @ root.T, driver="evd", check_finite=False)
    condition_number = variances.max() / max(variances.min(), 1e-300)
    if condition_number > 1 / MIN_VARIANCE_RATIO:
        basis, singular_values, _ = svd(root, check_finite=False)
        variances = singular_values**2
        condition_number = singular_values.max() / max(singular_values.min(), 1e-300)
    relative_error += 8 * EPSILON * condition_number
    return _build_dimensions(shift[:, 0] @ basis, variances, relative_error)


def _factorize_covariance(name: str, covariance: np.ndarray) -> _CholeskyFactor:
    """Return the pivoted Cholesky factor of `covariance`, which may be singular."""
    covariance = np.diag(covariance) if covariance.ndim == 1 else covariance
    scales = np.sqrt(covariance.diagonal())
    nonzero_scales = np.where(scales > 0, scales, 1.0)
    correlation = covariance / np.outer(nonzero_scales, nonzero_scales)
    tolerance = _compute_rank_tolerance(len(scales))
    lower, order, rank, _ = dpstrf(correlation, tol=tolerance, lower=True)
    lower, order = np.tril(lower[:, :rank]), order - 1
    residual = correlation[np.ix_(order[rank:], order[rank:])] - lower[rank:] @ lower[rank:].T
    if np.abs(residual).max(initial=0.0) > CORRELATION_TOLERANCE:
        raise InputError(f"{name} must be positive semi-definite, got a negative eigenvalue")
    norm = np.abs(correlation).sum(axis=0).max()
    condition_number = 1 / dpocon(lower[:rank], norm, uplo="L")[0] if rank else 1.0
    root = lower[np.argsort(order)] * scales[:, None]
    return _CholeskyFactor(root, order[:rank], scales, condition_number)


def _whiten_vectors(factor: _CholeskyFactor, vectors: np.ndarray) -> np.ndarray | None:
    """Return the solution x of `factor.root @ x = vectors`, or None if no solution exists."""
    root, pivots = factor.root, factor.pivots
    solution = solve_triangular(root[pivots], vectors[pivots], lower=True, check_finite=False)
    if pivots.size == len(root):
        return solution
    dependent = np.setdiff1d(np.arange(len(root)), pivots)
    residual = np.abs(vectors[dependent] - root[dependent] @ solution)
    magnitude = max(1.0, np.abs(solution).max(initial=0.0))
    tolerance = np.sqrt(_compute_rank_tolerance(len(root))) * magnitude
    return None if (residual > tolerance * factor.scales[dependent, None]).any() else solution


def _compute_rank_tolerance(neuron_count: int) -> float:
    """Return the tolerance below which a neuron's relative residual variance counts as zero."""
    return 64 * neuron_count * EPSILON


def _build_dimensions(
    shifts: np.ndarray, variances: np.ndarray, relative_error: float
) -> IndependentDimensions:
    """Build `IndependentDimensions` after validating the range of `shifts` and `variances`."""
    if (max_shift := np.abs(shifts).max(initial=0.0)) > MAX_MAGNITUDE:
        raise InputError(
            f"mean1 must be within {MAX_MAGNITUDE:g} standard deviations of mean0, "
            f"got {max_shift:g}"
        )
    if (invalid := variances[(variances > MAX_MAGNITUDE) | (variances < 1 / MAX_MAGNITUDE)]).size:
        raise InputError(
            f"cov1 must be within a factor of {MAX_MAGNITUDE:g} of cov0, "
            f"got a variance ratio of {invalid[0]:g}"
        )
    return IndependentDimensions(shifts, variances, relative_error)
