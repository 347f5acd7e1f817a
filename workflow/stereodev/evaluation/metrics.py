"""The metrics that entries of the model registry can refer to."""

import numpy as np

from stereodev.data.batch import StereoBatch
from stereodev.errors import InputError
from stereodev.models.interfaces import Metric


def compute_rmse(predictions: np.ndarray | float, batch: StereoBatch) -> float:
    """Return the RMSE between `predictions` and `batch.disparity`, in pixels."""
    if (shape := np.shape(predictions)) not in ((), batch.disparity.shape):
        raise InputError(f"RMSE needs predictions of shape {batch.disparity.shape}, got {shape}")
    return float(np.sqrt(np.square(predictions - batch.disparity).mean()))


def compute_mean_baseline_rmse(train: StereoBatch, test: StereoBatch) -> float:
    """Return the RMSE on `test` of always predicting the mean disparity of `train`."""
    return compute_rmse(train.disparity.mean(), test)


RMSE = Metric(
    "rmse", compute_rmse, greater_is_better=False, compute_baseline=compute_mean_baseline_rmse
)
