"""A test oracle that measures the disparity of strips from their pixel values."""

import numpy as np
from scipy.interpolate import CubicSpline


def measure_disparity(batch, max_disparity=3):
    """Return the rightward shift that maximizes each pair's correlation, in steps of 1/20 pixel."""
    image_width = batch.left.shape[1]
    shifts = np.arange(-1, max_disparity + 1.01, 0.05)
    x = np.arange(1, image_width - max_disparity - 1)
    right = CubicSpline(np.arange(image_width), batch.right, axis=1)(x + shifts[:, None])
    right -= right.mean(axis=2, keepdims=True)
    correlation = np.einsum("isx,ix->is", right, batch.left[:, x]) / np.linalg.norm(right, axis=2)
    return shifts[correlation.argmax(axis=1)]
