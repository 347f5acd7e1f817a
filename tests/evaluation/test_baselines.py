import numpy as np
import pytest
from scipy.ndimage import fourier_shift, gaussian_filter1d

from stereodev.data.batch import EncodedBatch, StereoBatch
from stereodev.data.datasets import open_dataset
from stereodev.evaluation.baselines import (
    PENALTIES,
    compute_baseline_errors,
    compute_cross_correlation_predictions,
    fit_ridge_weights,
)
from stereodev.experiments.validation.validator import validate_config
from stereodev.transforms.energy import encode_splits

CONFIG = validate_config({})


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_ridge_weights_solve_normal_equations(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=shape[0])
    for penalty, weights in zip(PENALTIES, fit_ridge_weights(x, y).T, strict=True):
        expected = np.linalg.solve(x.T @ x + penalty * np.eye(shape[1]), x.T @ y)
        np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_ridge_accuracy_depends_on_training_labels():
    splits = open_dataset("solid", CONFIG, {}).load_splits(0)
    encoded = encode_splits(splits, CONFIG.filters)
    errors = compute_baseline_errors(encoded, splits["test"], CONFIG.stimuli, is_periodic=True)
    assert errors["mean"] == pytest.approx(3 / np.sqrt(12), rel=0.02)
    assert errors["ridge"] < 0.15

    features, labels = encoded["train"]
    encoded["train"] = EncodedBatch(features, np.random.default_rng(0).permutation(labels))
    errors = compute_baseline_errors(encoded, splits["test"], CONFIG.stimuli, is_periodic=True)
    assert errors["ridge"] > 0.7


@pytest.mark.parametrize("is_periodic", [True, False])
def test_cross_correlation_recovers_subpixel_shifts(is_periodic):
    shifts = np.linspace(0, 3, 25)
    left = gaussian_filter1d(np.random.default_rng(0).random((25, 62)), 1.5, mode="wrap")
    right = [
        np.fft.ifft(fourier_shift(np.fft.fft(row), shift)).real
        for row, shift in zip(left, shifts, strict=True)
    ]
    batch = StereoBatch.from_eyes(left, np.array(right))
    predictions = compute_cross_correlation_predictions(batch, CONFIG.stimuli, is_periodic)
    np.testing.assert_allclose(predictions, shifts, atol=0.05)
