"""A linear decoder fitted to recorded trials, with the leave-one-out score of each trial.

The decoder is Fisher's linear discriminant with ridge regularisation, so it also works with fewer
trials than neurons. One eigendecomposition gives the exact leave-one-out scores for every ridge
penalty.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from stereodev.detection.simulation.monte_carlo import iterate_batches

RIDGES = 10.0 ** np.arange(-6, 2.1, 0.5)  # in units of a neuron's variance


class Decoder(NamedTuple):
    """A linear decoder whose score, `responses @ weights + offset`, is higher under H1."""

    weights: np.ndarray  # (neurons,)
    offset: float
    held_out_scores: tuple[np.ndarray, np.ndarray]  # (trials,) under H0 and under H1
    noise_fraction: float  # the fraction of the training scores' separation due to overfitting
    ideal_d_prime: float  # d′ in the limit of infinitely many trials; NaN with too few trials
    scale_leverage: float  # the typical fraction of a neuron's variance that one trial causes


def fit_decoder(responses0: np.ndarray, responses1: np.ndarray) -> Decoder:
    """Fit a decoder to `responses0` and `responses1`, each of shape (trials, neurons).

    The ridge penalty is the element of `RIDGES` that maximises the d′ of the leave-one-out scores.
    """
    trial_counts = np.array([len(responses0), len(responses1)])
    is_h1, degrees_of_freedom = np.repeat([False, True], trial_counts), trial_counts.sum() - 2
    noise = np.concatenate([responses0, responses1])
    origin = noise[0].copy()
    noise -= origin  # A constant neuron is now exactly zero.
    noise0, noise1 = noise[: trial_counts[0]], noise[trial_counts[0] :]
    means = np.array([noise0.mean(axis=0), noise1.mean(axis=0)])
    noise0 -= means[0]
    noise1 -= means[1]
    # The scales are computed over all trials together, so they are independent of the labels.
    signal = means[1] - means[0]
    square_sums = (
        np.einsum("ij,ij->j", noise, noise) + signal**2 * trial_counts.prod() / trial_counts.sum()
    )
    scales = np.where(square_sums > 0, np.sqrt(square_sums / trial_counts.sum()), 1.0)
    noise /= scales
    signal /= scales

    eigenvalues, axes = find_principal_axes(noise)
    signal_projection = signal @ axes
    signal_residual = signal - axes @ signal_projection
    ridges = degrees_of_freedom * RIDGES
    gains = 1 / (eigenvalues[:, None] + ridges)  # (axes, ridges)
    separation = signal_projection**2 @ gains + signal_residual @ signal_residual / ridges
    scores = np.empty((len(noise), ridges.size))
    for rows in iterate_batches(len(noise), max(eigenvalues.size, 1)):
        noise_projection = noise[rows] @ axes
        leverage = noise_projection**2 @ gains
        cross_term = noise_projection @ (signal_projection[:, None] * gains)
        scores[rows] = _compute_leave_one_out_scores(
            leverage, cross_term, separation, is_h1[rows, None], trial_counts
        )

    held_out_separation = scores[is_h1].mean(axis=0) - scores[~is_h1].mean(axis=0)
    deviation = np.sqrt(scores[is_h1].var(axis=0) + scores[~is_h1].var(axis=0))
    ridge_index = np.argmax(held_out_separation / np.maximum(deviation, 1e-9 * separation + 1e-300))
    weights = (
        axes @ (signal_projection * gains[:, ridge_index]) + signal_residual / ridges[ridge_index]
    ) / scales
    signal_fraction = held_out_separation[ridge_index] / max(separation[ridge_index], 1e-300)
    squared_distance = signal_projection**2 @ (degrees_of_freedom / eigenvalues)
    return Decoder(
        weights,
        -float(weights @ (origin + means.mean(axis=0))),
        (scores[~is_h1, ridge_index], scores[is_h1, ridge_index]),
        float(np.clip(1 - signal_fraction, 0, 1)),
        _estimate_ideal_d_prime(squared_distance, eigenvalues.size, signal_residual, trial_counts),
        _compute_scale_leverage(noise),
    )


def _compute_scale_leverage(noise: np.ndarray) -> float:
    """Return the typical fraction of a neuron's variance that a single trial contributes.

    The result is the mean of Σu⁴ / (Σu²)² over the non-constant columns u of `noise`. This ratio
    equals the column's kurtosis divided by the trial count.
    """
    denominators = np.einsum("ij,ij->j", noise, noise) ** 2
    numerators = np.einsum("ij,ij,ij,ij->j", noise, noise, noise, noise)
    is_varying = denominators > 0
    if not is_varying.any():
        return 0
    return float(np.mean(numerators[is_varying] / denominators[is_varying]))


def find_principal_axes(noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nonzero eigenvalues of `noise.T @ noise` and the corresponding eigenvectors.

    The eigenvectors are the columns of an array of shape (neurons, rank).
    """
    is_wide = noise.shape[1] > noise.shape[0]
    gram_matrix = noise @ noise.T if is_wide else noise.T @ noise
    eigenvalues, axes = eigh(gram_matrix, driver="evd", check_finite=False)
    is_nonzero = eigenvalues > 1e-11 * max(eigenvalues[-1], 1.0)
    eigenvalues, axes = eigenvalues[is_nonzero], axes[:, is_nonzero]
    return eigenvalues, noise.T @ axes / np.sqrt(eigenvalues) if is_wide else axes


def _compute_leave_one_out_scores(
    leverage: np.ndarray,
    cross_term: np.ndarray,
    separation: np.ndarray,
    is_h1: np.ndarray,
    trial_counts: np.ndarray,
) -> np.ndarray:
    """Compute leave-one-out scores of shape (trials, ridges) with the Sherman-Morrison formula.

    Let u be a trial's noise vector, δ the difference of the class means, and A the inverse of the
    regularised scatter matrix. Then `leverage` is u'Au, `cross_term` is u'Aδ and `separation` is
    δ'Aδ.
    """
    sign = np.where(is_h1, 1, -1)
    # Removing a trial moves the mean of its class by −shift × u.
    shift = 1 / (np.where(is_h1, trial_counts[1], trial_counts[0]) - 1)
    denominator = 1 - (1 + shift) * leverage
    separation = separation + (1 + shift) * cross_term**2 / denominator
    noise_term = (cross_term - sign * shift * (1 + shift / 2) * leverage) / denominator
    return noise_term + sign * separation / 2


def _estimate_ideal_d_prime(
    squared_distance: float, rank: int, signal_residual: np.ndarray, trial_counts: np.ndarray
) -> float:
    """Estimate d′ from the sample's squared Mahalanobis distance, `squared_distance`.

    The estimate of d′² is unbiased for Gaussian responses.
    """
    degrees_of_freedom = trial_counts.sum() - 2
    if degrees_of_freedom - rank - 1 <= 0:
        return np.nan
    if signal_residual @ signal_residual > 1e-9:
        return np.inf
    scaled_distance = squared_distance * (degrees_of_freedom - rank - 1) / degrees_of_freedom
    return float(np.sqrt(max(scaled_distance - rank * np.sum(1 / trial_counts), 0.0)))
