"""Conventions for converting a map's values to disparities, and functions that fit them."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from stereodev.data.scenes.matching import GradientMatcher, Points

GRID_SEARCH_POINT_COUNT = 1000


class ConventionKind(Enum):
    """The relation between a map's values and the disparities of the left image."""

    SCALED = auto()
    SHIFTED = auto()  # the values need an offset, and possibly a scale factor
    DEPTH = auto()
    UPSIDE_DOWN = auto()
    RIGHT_VIEW = auto()
    SWAPPED = auto()  # the map belongs to the `right` file, which contains the left eye's view


AFFINE_KINDS = (ConventionKind.SCALED, ConventionKind.SHIFTED)
RIGHT_IMAGE_KINDS = (ConventionKind.RIGHT_VIEW, ConventionKind.SWAPPED)


class DisparityConvention(NamedTuple):
    """Sampled rows of a disparity map, with the parameters that convert them to pixels."""

    kind: ConventionKind
    values: np.ndarray  # shape (height, width), with unknown values interpolated
    factor: float  # multiplies the values, or their reciprocals if `kind` is DEPTH
    offset: float = 0

    def convert_to_disparities(self, values: np.ndarray) -> np.ndarray:
        if self.kind is ConventionKind.DEPTH:
            return self.factor / np.where(values == 0, np.inf, values)
        factor = -self.factor if self.kind is ConventionKind.SWAPPED else self.factor
        return values * factor + self.offset

    def compute_correlation(self, matcher: GradientMatcher, points: Points) -> float:
        """Return the correlation of the two images at `points`, aligned by this convention."""
        row, column = points
        disparity = self.convert_to_disparities(self.values[points])
        if self.kind in RIGHT_IMAGE_KINDS:
            column = np.rint(column + disparity).clip(-1, matcher.image_width).astype(int)
        return matcher.compute_correlation((row, column), disparity)

    def compute_labels(self) -> np.ndarray:
        """Return the left image's disparities, of shape (height, width), NaN where undefined."""
        disparity = self.convert_to_disparities(self.values)
        if self.kind not in RIGHT_IMAGE_KINDS:
            return disparity
        # Warp the map to the left image, where the nearest surface occludes the others.
        row, column = np.mgrid[: len(disparity), : disparity.shape[1]]
        nearest = np.full(disparity.shape, np.nan)
        for left_column in (np.floor(column + disparity), np.ceil(column + disparity)):
            is_inside = (left_column >= 0) & (left_column < disparity.shape[1])
            points = row[is_inside], left_column[is_inside].astype(int)
            np.fmax.at(nearest, points, self.factor * self.values[is_inside])
        return -nearest if self.kind is ConventionKind.SWAPPED else nearest


def fill_holes(disparity: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Interpolate each row of `disparity` linearly where `is_known` is false."""
    columns = np.arange(disparity.shape[1])
    values = np.zeros(disparity.shape)
    for row in np.flatnonzero(is_known.any(axis=1)):
        values[row] = np.interp(columns, columns[is_known[row]], disparity[row, is_known[row]])
    return values


def fit_conventions(
    matcher: GradientMatcher, points: Points, values: np.ndarray, flipped_values: np.ndarray
) -> list[DisparityConvention]:
    """Fit each kind of convention, and return the fits in order of decreasing prior probability.

    The order matters because all kinds fit a single plane equally well. `flipped_values` are the
    same rows as `values`, taken from the vertically flipped map.
    """
    nonzero_values = values[points]
    nonzero_values = nonzero_values[nonzero_values != 0] if nonzero_values.any() else np.ones(1)
    magnitude = float(np.median(np.abs(nonzero_values)))
    sign = 1 if np.median(nonzero_values) >= 0 else -1
    stride = max(1, len(points[0]) // GRID_SEARCH_POINT_COUNT)
    subsample = points[0][::stride], points[1][::stride]
    # Try every median disparity up to half of the image width. Parallel cameras give only positive
    # disparities.
    disparity_grid = np.arange(matcher.blur, matcher.image_width / 2, matcher.blur)

    def fit_parameter(
        make_convention: Callable[[float], DisparityConvention], grid: list[float]
    ) -> DisparityConvention:
        start = max(grid, key=lambda x: make_convention(x).compute_correlation(matcher, subsample))
        result = minimize_scalar(
            lambda x: -make_convention(x).compute_correlation(matcher, points),
            bounds=(start - 0.99 * matcher.blur, start + 0.99 * matcher.blur),
            options={"xatol": 0.01},
        )
        return make_convention(float(result.x))

    def fit_factor(kind: ConventionKind, rows: np.ndarray, unit: float) -> DisparityConvention:
        grid = [magnitude, *disparity_grid]
        return fit_parameter(lambda pixels: DisparityConvention(kind, rows, pixels * unit), grid)

    swapped = fit_factor(ConventionKind.SWAPPED, values, sign / magnitude)
    negated = fit_factor(ConventionKind.SCALED, values, -1 / magnitude)
    offsets = disparity_grid[: len(disparity_grid) // 2]
    return [
        fit_factor(ConventionKind.SCALED, values, 1 / magnitude),
        *((swapped, negated) if sign > 0 else (negated, swapped)),
        fit_parameter(
            lambda offset: DisparityConvention(ConventionKind.SHIFTED, values, 1, offset),
            [0, *offsets, *-offsets],
        ),
        fit_factor(ConventionKind.RIGHT_VIEW, values, sign / magnitude),
        fit_factor(ConventionKind.UPSIDE_DOWN, flipped_values, sign / magnitude),
        fit_factor(ConventionKind.DEPTH, values, sign * magnitude),
    ]


def fit_factor_and_offset(
    matcher: GradientMatcher, points: Points, initial: DisparityConvention
) -> DisparityConvention:
    """Fit the factor and the offset jointly, by a local search from `initial`."""
    median = float(np.median(initial.values[points]))

    def make_convention(step: np.ndarray) -> DisparityConvention:
        factor = initial.factor * 2 ** np.tanh(step[0])
        offset = initial.offset + (initial.factor - factor) * median + step[1] * matcher.blur
        return DisparityConvention(
            ConventionKind.SHIFTED, initial.values, float(factor), float(offset)
        )

    result = minimize(
        lambda step: -make_convention(step).compute_correlation(matcher, points),
        [0, 0],
        method="Nelder-Mead",
        options={"initial_simplex": [[0, 0], [0.1, 0], [0, 0.5]], "xatol": 0.003, "maxfev": 100},
    )
    return make_convention(result.x)
