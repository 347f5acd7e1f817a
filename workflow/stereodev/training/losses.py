"""The losses that entries of the model registry can refer to."""

import numpy as np
import torch
from torch import Tensor

from stereodev.data.batch import DISPARITY
from stereodev.models.interfaces import Loss

DIVERGENCE_RATIO = 2  # the largest accepted ratio of final to initial training RMSE


def compute_squared_error(predictions: Tensor, disparity: Tensor) -> Tensor:
    """Return the mean squared error over the last axis, which indexes the items."""
    return (predictions - disparity).square().mean(-1)


def has_error_diverged(final_rmse: np.ndarray, initial_rmse: np.ndarray) -> np.ndarray:
    """Return whether each `final_rmse` is NaN or exceeds `DIVERGENCE_RATIO * initial_rmse`.

    The ratio is above 1 because the RMSE of a run with a closed eye stays near `initial_rmse`.
    """
    return ~(final_rmse <= DIVERGENCE_RATIO * initial_rmse)


SQUARED_ERROR = Loss(compute_squared_error, DISPARITY, torch.sqrt, has_error_diverged)
