"""Score and compare disparity conventions on a sample of a scene's pixels."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from stereodev.data.scenes.conventions import (
    AFFINE_KINDS,
    ConventionKind,
    DisparityConvention,
    fill_holes,
    fit_conventions,
    fit_factor_and_offset,
)
from stereodev.data.scenes.matching import (
    MIN_POINT_COUNT,
    WINDOW_OFFSETS,
    GradientMatcher,
    sample_points,
    sample_rows,
)

MIN_CORRELATION = 0.3  # unrelated images give about 0.1, and real scenes about 0.9
DECISIVE_GAIN = 0.2  # a difference in correlation that needs no significance test
MAX_BIAS = 0.3  # the maximum difference between equivalent conventions, in pixels
# The maximum range of the disparities in a flat window, as a fraction of the median disparity.
MAX_RELATIVE_RANGE = 0.04
# The width and the minimum disparity step of a depth edge, in units of `GradientMatcher.blur`.
EDGE_WIDTH, MIN_EDGE_STEP = 7, 1.5
MIN_WINDOW_COUNT, MAX_WINDOW_COUNT = 20, 400


class ConventionScorer:
    """Scores disparity conventions on a sample of the pixels where `mask` is true.

    `is_known` marks the pixels at which `disparity` is valid. Conventions are fitted and scored on
    segments of nearly constant disparity, like the strips that training uses. Other pixels would
    bias the fit, because a depth edge moves with the nearer surface and so increases the apparent
    disparity of the farther surface.
    """

    def __init__(
        self,
        left: np.ndarray,
        right: np.ndarray,
        disparity: np.ndarray,
        is_known: np.ndarray,
        mask: np.ndarray,
    ) -> None:
        rows = sample_rows(mask)
        self.matcher = GradientMatcher(left[rows], right[rows])
        values = fill_holes(disparity[rows], is_known[rows])
        self.declared = DisparityConvention(ConventionKind.SCALED, values, 1)
        self._flipped_values = fill_holes(disparity[::-1][rows], is_known[::-1][rows])
        self._mask = mask[rows]
        steps = np.diff(np.unique(disparity[rows][is_known[rows]]))
        self._quantization_step = float(steps.min()) if steps.size else 0.0

        # Flatness is relative to the map's values, because their scale is not yet verified.
        local_range = self._compute_local_range(values, len(WINDOW_OFFSETS))
        min_fraction = min(1, max(0.25, MIN_POINT_COUNT / self._mask.sum()))
        magnitude = np.median(np.abs(values[self._mask]))
        max_range = max(
            np.quantile(local_range[self._mask], min_fraction), MAX_RELATIVE_RANGE * magnitude
        )
        self._is_flat = self._mask & (local_range <= max_range)
        self._points = sample_points(self._is_flat)

    def compute_correlation(self, convention: DisparityConvention) -> float:
        return convention.compute_correlation(self.matcher, self._points)

    def find_best_convention(self) -> DisparityConvention:
        """Return the convention that best matches the images.

        The candidates are tried in order of decreasing prior probability, and a candidate replaces
        the current best only if it matches significantly better.
        """
        best, *candidates = fit_conventions(
            self.matcher, self._points, self.declared.values, self._flipped_values
        )
        for candidate in candidates:
            is_plausible = self.compute_correlation(candidate) > MIN_CORRELATION
            if is_plausible and self.is_better_convention(candidate, best):
                best = candidate
        if best.kind in AFFINE_KINDS and self.measure_scatter(best) > MAX_BIAS:
            # Two free parameters improve the fit of any inaccurate map, so the joint fit is
            # accepted only if its residuals are negligible.
            joint_fit = fit_factor_and_offset(self.matcher, self._points, best)
            max_scatter = self.matcher.blur * MAX_BIAS / 2
            if (
                self.is_better_convention(joint_fit, best)
                and self.measure_scatter(joint_fit) <= max_scatter
            ):
                return joint_fit
        return best

    def is_better_convention(
        self, candidate: DisparityConvention, baseline: DisparityConvention
    ) -> bool:
        """Return whether the convention `candidate` matches the images better than `baseline`.

        If their correlations differ by at most `DECISIVE_GAIN`, run a significance test on the
        pixels at which their labels differ.
        """
        gain = self.compute_correlation(candidate) - self.compute_correlation(baseline)
        if abs(gain) > DECISIVE_GAIN:
            return gain > 0
        candidate_labels, baseline_labels = candidate.compute_labels(), baseline.compute_labels()
        tolerance = max(MAX_BIAS, self.estimate_rounding_error(candidate))
        differs = self._mask & (np.abs(candidate_labels - baseline_labels) > tolerance)
        min_edge_step = MIN_EDGE_STEP * self.matcher.blur
        for labels in (candidate_labels, baseline_labels):
            differs &= self._compute_local_range(labels, EDGE_WIDTH) < min_edge_step
        points = sample_points(differs)
        disparities = candidate_labels[points], baseline_labels[points]
        # A correct map may have small errors at a few pixels, but it still correlates there.
        is_widespread = differs.sum() > self._mask.sum() / 10
        correlations = [self.matcher.compute_correlation(points, d) for d in disparities]
        is_decisive = is_widespread or correlations[0] - correlations[1] > 2 * DECISIVE_GAIN
        return is_decisive and self.matcher.has_significantly_lower_error(points, *disparities)

    def compute_distance(self, first: DisparityConvention, second: DisparityConvention) -> float:
        """Return the mean absolute difference between two conventions' disparities, in pixels."""
        values = first.values[self._points]
        return float(
            np.abs(
                first.convert_to_disparities(values) - second.convert_to_disparities(values)
            ).mean()
        )

    def replace_factor(self, convention: DisparityConvention, factor: float) -> DisparityConvention:
        """Return a copy of `convention` with the given `factor`.

        For the kind `SHIFTED`, adjust the offset so that the median disparity is unchanged.
        """
        if convention.kind is not ConventionKind.SHIFTED:
            return convention._replace(factor=factor)
        median = float(np.median(convention.values[self._points]))
        correction = (convention.factor - factor) * median
        return convention._replace(factor=factor, offset=convention.offset + correction)

    def estimate_rounding_error(self, convention: DisparityConvention) -> float:
        """Return the label error in pixels that quantization of the stored values can cause."""
        values = convention.values[self._points]
        perturbed = convention.convert_to_disparities(values + self._quantization_step / 2)
        errors = perturbed - convention.convert_to_disparities(values)
        # Cap the error, so that a map of a few exact, widely spaced planes is not treated as
        # coarsely quantized.
        return min(float(np.median(np.abs(errors))), self.matcher.blur / 2)

    def measure_scatter(self, convention: DisparityConvention) -> float:
        """Return the median absolute label error of `convention`, in pixels.

        To detect large local errors, the result is at least one third of the errors' upper
        quartile. The result is 0 if fewer than `MIN_WINDOW_COUNT` windows match.
        """
        labels = convention.compute_labels()
        windows = self.matcher.make_windows(sample_points(self._is_flat, MAX_WINDOW_COUNT))
        if not len(windows[0]):
            return 0.0
        residuals = self.matcher.measure_residuals(windows, labels[windows])
        if len(residuals) < MIN_WINDOW_COUNT:
            return 0.0
        median, quartile = np.quantile(np.abs(residuals), [0.5, 0.75], method="lower")
        return float(max(median, quartile / 3))

    def _compute_local_range(self, values: np.ndarray, width: int) -> np.ndarray:
        """Return the maximum minus the minimum of `values` in a horizontal window at each pixel.

        The result is infinite where the window contains a NaN.
        """
        size = round(width * self.matcher.blur)
        maximum = maximum_filter1d(np.nan_to_num(values, nan=np.inf, posinf=np.inf), size)
        return maximum - minimum_filter1d(np.nan_to_num(values), size)
