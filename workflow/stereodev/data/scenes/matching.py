"""Measure how well given disparities map a scene's left image onto its right image.

The images are compared by their horizontal gradients, which are insensitive to a difference in
exposure and decorrelate within a pixel or two. Rows and points are subsampled to bound the cost.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, map_coordinates, spline_filter1d

from stereodev.data.batch import create_random_stream

type Points = tuple[np.ndarray, np.ndarray]  # row and column indices of left pixels

MAX_SAMPLED_ROWS = 128
MIN_POINT_COUNT = 200  # fewer points can have a high correlation by chance
BLOCK_SIZE = 12  # neighbouring points have correlated errors, so the test uses blocks of points
MIN_Z_SCORE = 5  # the z-score above which a difference in matching error is significant
# The window offsets and the local shifts are in units of `GradientMatcher.blur`.
WINDOW_OFFSETS = np.arange(-15, 16)
LOCAL_SHIFTS = np.arange(-4, 4.01, 0.125)
# The minimum correlations for a window to match within LOCAL_SHIFTS of its label, and to match
# anywhere else in its row.
MIN_LOCAL_CORRELATION, MIN_GLOBAL_CORRELATION = 0.8, 0.95
# Subtracted from the correlations, so that a periodic pattern matches at its nearest period.
SHIFT_PENALTY = 0.03 * np.maximum(np.abs(LOCAL_SHIFTS) - 1, 0)


def sample_rows(mask: np.ndarray) -> np.ndarray:
    """Sample distinct row indices, weighted by the number of true pixels of `mask` in each row."""
    counts = mask.sum(axis=1)
    size = min(MAX_SAMPLED_ROWS, int(np.count_nonzero(counts)))
    rng = create_random_stream(0, "scene check", "rows")
    return rng.choice(len(counts), size, replace=False, p=counts / counts.sum())


def sample_points(mask: np.ndarray, max_count: int = 6000) -> Points:
    """Sample at most `max_count` true pixels of `mask`, and return them in row-major order."""
    row, column = np.nonzero(mask)
    rng = create_random_stream(0, "scene check", "points")
    indices = np.sort(rng.choice(len(row), min(max_count, len(row)), replace=False))
    return row[indices], column[indices]


class GradientMatcher:
    """Compares the horizontal gradients of corresponding rows of the left and right images."""

    def __init__(self, left: np.ndarray, right: np.ndarray) -> None:
        self.image_width = left.shape[1]
        # Gaussian sigma in pixels. Adjacent pixels of a large photograph differ mostly by noise.
        self.blur = max(1.0, self.image_width / 1000)
        self._left, self._right = self._compute_gradient(left), self._compute_gradient(right)
        self._spline = spline_filter1d(self._right, axis=1).ravel()

    def compute_correlation(self, points: Points, disparity: np.ndarray) -> float:
        """Return the correlation of the gradients at `points`, aligned by `disparity`.

        Points outside either image are ignored. Return 0 if too few points remain.
        """
        row, column = points
        right = self._interpolate_right_gradient(row, column - disparity)
        is_inside = np.isfinite(right) & (column >= 0) & (column < self.image_width)
        if is_inside.sum() < max(MIN_POINT_COUNT / 2, len(is_inside) / 4):
            return 0.0
        left = self._left[row[is_inside], column[is_inside]]
        return float(_correlate_gradients(left, right[is_inside]))

    def has_significantly_lower_error(
        self, points: Points, candidate: np.ndarray, baseline: np.ndarray
    ) -> bool:
        """Return whether `candidate` has significantly lower matching errors than `baseline`.

        Both arrays hold one disparity for each of `points`.
        """
        if len(candidate) < MIN_POINT_COUNT / 2:
            return False
        starts = np.arange(0, len(candidate), BLOCK_SIZE)
        candidate_errors, baseline_errors = (
            np.add.reduceat(self._compute_squared_errors(points, disparity), starts)
            for disparity in (candidate, baseline)
        )
        # The relative gain is bounded, so no single block dominates the mean.
        gain = (baseline_errors - candidate_errors) / (baseline_errors + candidate_errors + 1e-20)
        return bool(gain.mean() > MIN_Z_SCORE * gain.std(ddof=1) / np.sqrt(len(gain)))

    def make_windows(self, centres: Points) -> Points:
        """Return the indices of the windows around `centres` that lie entirely inside the image.

        The row indices have shape (windows, 1), and the column indices have shape (windows, width).
        """
        row, column = centres
        column = column[:, None] + np.round(WINDOW_OFFSETS * self.blur).astype(int)
        is_inside = (column[:, 0] >= 0) & (column[:, -1] < self.image_width)
        return row[is_inside, None], column[is_inside]

    def measure_residuals(self, windows: Points, disparity: np.ndarray) -> np.ndarray:
        """Return the best-matching disparity minus `disparity` for each window, in pixels.

        A window that matches only outside LOCAL_SHIFTS has an infinite residual. A window that
        matches nowhere is omitted.
        """
        row, column = windows
        left, shifts = self._left[windows], LOCAL_SHIFTS * self.blur
        right = self._interpolate_right_gradient(row, column - disparity - shifts[:, None, None])
        correlations = np.nan_to_num(_correlate_gradients(left, right))
        is_matched = correlations.max(axis=0) > MIN_LOCAL_CORRELATION
        is_unmatched = ~is_matched & np.isfinite(right).all(axis=(0, 2))
        stride = round(self.blur)
        window_width = (len(WINDOW_OFFSETS) - 1) * stride + 1
        right_windows = sliding_window_view(self._right, window_width, axis=1)
        outlier_count = sum(
            _correlate_gradients(left[i], right_windows[row[i, 0], ::stride, ::stride]).max()
            > MIN_GLOBAL_CORRELATION
            for i in np.flatnonzero(is_unmatched)
        )
        best_indices = (correlations - SHIFT_PENALTY[:, None]).argmax(axis=0)
        return np.append(shifts[best_indices[is_matched]], np.full(outlier_count, np.inf))

    def _compute_gradient(self, rows: np.ndarray) -> np.ndarray:
        gradient = gaussian_filter1d(rows.astype(float), self.blur, axis=1, order=1)
        # Without saturation, a few strong edges that align by chance dominate the correlation.
        return np.tanh(gradient / (2 * gradient.std() or 1))

    def _interpolate_right_gradient(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Return the right image's gradient at a fractional `column`, or NaN outside the image."""
        is_inside = (column >= 1) & (column <= self.image_width - 2)
        position = row * self.image_width + np.where(is_inside, column, 1)
        gradient = map_coordinates(self._spline, [position], prefilter=False)
        return np.where(is_inside, gradient, np.nan)

    def _compute_squared_errors(self, points: Points, disparity: np.ndarray) -> np.ndarray:
        left = self._left[points]
        errors = (left - self._interpolate_right_gradient(points[0], points[1] - disparity)) ** 2
        # A point outside the right image gets the error that is expected of unrelated images.
        return np.where(np.isnan(errors), 2 * left**2, errors)


def _correlate_gradients(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the correlation along the last axis, assuming that `a` and `b` have zero mean."""
    return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b) + 1e-20)
