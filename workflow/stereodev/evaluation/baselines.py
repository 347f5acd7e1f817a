"""Baseline disparity estimators: the training mean, ridge regression and cross-correlation."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from stereodev.config.stimuli import NATURAL, StimulusSettings
from stereodev.data.batch import EncodedBatch, StereoBatch
from stereodev.data.datasets import SeedData
from stereodev.evaluation.metrics import compute_rmse

PENALTIES = np.logspace(-6, 4, 21)


def build_baseline_table(seed_data: Iterable[SeedData], stimuli: StimulusSettings) -> pd.DataFrame:
    """Return the test RMSE of each baseline for each element of `seed_data`."""
    rows = []
    for data in seed_data:
        is_periodic = data.dataset != NATURAL  # a strip of a real scene doesn't wrap around
        errors = compute_baseline_errors(data.encoded, data.splits["test"], stimuli, is_periodic)
        rows += [(data.dataset, name, data.seed, error) for name, error in errors.items()]
    return pd.DataFrame(rows, columns=["dataset", "baseline", "seed", "test_rmse"])


def compute_baseline_errors(
    splits: dict[str, EncodedBatch],
    test_batch: StereoBatch,
    stimuli: StimulusSettings,
    is_periodic: bool,
) -> dict[str, float]:
    """Return each baseline's RMSE on `test_batch`, in pixels, keyed by the baseline's name."""
    predictions = {
        "mean": splits["train"].disparity.mean(),
        "ridge": compute_ridge_predictions(splits),
        "cross-correlation": compute_cross_correlation_predictions(
            test_batch, stimuli, is_periodic
        ),
    }
    return {name: compute_rmse(values, test_batch) for name, values in predictions.items()}


def compute_ridge_predictions(splits: dict[str, EncodedBatch]) -> np.ndarray:
    """Fit ridge regression to the training split, and return its predictions for the test split.

    The validation error selects both the penalty and the parameterization: either one weight per
    filter, or weights that are shared across locations as in the network.
    """
    train, validation = splits["train"], splits["validation"]
    intercept, candidates = train.disparity.mean(), []
    for is_shared in (True, False):
        x = {  # (features, items)
            name: (features.sum(axis=2) if is_shared else features)
            .reshape(-1, len(labels))
            .astype(float)
            for name, (features, labels) in splits.items()
        }
        feature_means = x["train"].mean(axis=1, keepdims=True)
        for inputs in x.values():
            inputs -= feature_means
        weights = fit_ridge_weights(x["train"].T, train.disparity - intercept)
        loss = np.square(weights.T @ x["validation"] + intercept - validation.disparity).sum(axis=1)
        candidates.append((loss.min(), weights[:, loss.argmin()] @ x["test"] + intercept))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def fit_ridge_weights(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the ridge weights for each λ in `PENALTIES`, with shape (features, penalties).

    `x` has shape (items, features), and `y` has shape (items,). The weights are (XᵀX + λ)⁻¹ Xᵀy =
    Xᵀ (XXᵀ + λ)⁻¹ y, and are computed from the smaller of the two Gram matrices.
    """
    if x.shape[0] < x.shape[1]:
        return x.T @ _solve_regularized_systems(x @ x.T, y)
    return _solve_regularized_systems(x.T @ x, x.T @ y)


def _solve_regularized_systems(gram: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a matrix with the column (`gram` + λ)⁻¹ `y` for each λ in `PENALTIES`.

    After the tridiagonal reduction `gram` = Q T Qᵀ, each λ needs only one tridiagonal solve. An
    eigendecomposition would take four times as long.
    """
    reflectors, diagonal, off_diagonal, scales, _ = lapack.dsytrd(
        gram.T, lower=1, lwork=32 * len(y)
    )

    def apply_orthogonal_factor(columns: np.ndarray, transpose_flag: str) -> np.ndarray:
        lower_rows, *_ = lapack.dormqr(
            "L", transpose_flag, reflectors[1:, :-1], scales, columns[1:], len(PENALTIES)
        )
        return np.vstack([columns[:1], lower_rows])

    target = apply_orthogonal_factor(y[:, None], "T")
    solutions = [
        lapack.dgtsv(off_diagonal, diagonal + penalty, off_diagonal, target)[3]
        for penalty in PENALTIES
    ]
    return apply_orthogonal_factor(np.hstack(solutions), "N")


def compute_cross_correlation_predictions(
    batch: StereoBatch, stimuli: StimulusSettings, is_periodic: bool
) -> np.ndarray:
    """Return the shift that maximizes the interocular correlation of each pair in `batch`.

    Parabolic interpolation around the best integer shift gives sub-pixel precision.
    """
    shifts = np.arange(stimuli.min_disparity - 1, stimuli.max_disparity + 2)
    # Without wrap-around, use only the pixels that are inside both images at every shift.
    first, last = int(shifts[0]), int(shifts[-1])
    window = slice(None) if is_periodic else slice(max(-first, 0), stimuli.retina - max(last, 0))

    def normalize_rows(images: np.ndarray) -> np.ndarray:
        centred = images[:, window] - images[:, window].mean(axis=1, keepdims=True)
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)

    left = normalize_rows(batch.left)
    correlations = np.stack(
        [(left * normalize_rows(np.roll(batch.right, -s, axis=1))).sum(axis=1) for s in shifts]
    )
    best = correlations[1:-1].argmax(axis=0) + 1
    before, peak, after = (correlations[best + step, np.arange(len(best))] for step in (-1, 0, 1))
    curvature = before - 2 * peak + after
    offset = np.divide(before - after, 2 * curvature, out=np.zeros_like(peak), where=curvature < 0)
    return np.clip(shifts[best] + offset, stimuli.min_disparity, stimuli.max_disparity)
