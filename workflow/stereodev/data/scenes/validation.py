"""Validate a scene's ground truth against its images, and diagnose any mismatch.

A scene is rejected if another disparity convention matches the images significantly better and
gives different labels, or if no convention gives correct labels for its segments of constant
disparity.
"""

from typing import NamedTuple

import numpy as np

from stereodev.data.scenes.convention_scoring import MAX_BIAS, MIN_CORRELATION, ConventionScorer
from stereodev.data.scenes.conventions import AFFINE_KINDS, ConventionKind, DisparityConvention
from stereodev.data.scenes.matching import (
    MIN_POINT_COUNT,
    GradientMatcher,
    sample_points,
    sample_rows,
)
from stereodev.errors import InputError

MIN_SENTINEL_COUNT = 8  # fewer equal pixels cannot fill a strip of the minimum `stimuli.retina`
# The minimum correlation for suggesting a scale or an offset. It exceeds MIN_CORRELATION, because
# either parameter can fit a single plane of any map.
MIN_SUGGESTION_CORRELATION = 0.45
MAX_SCATTER = 0.5  # the maximum median label error from any cause, in pixels

NO_FIT_MESSAGE = (
    "the disparity map does not match the left image to the right image at any scale; check that "
    "it contains disparities and not depths, and that the three files show one scene, have the "
    "same orientation, and are rectified"
)
MESSAGES_BY_KIND = {
    ConventionKind.SWAPPED: "the eyes are swapped; exchange the `left` and `right` files",
    ConventionKind.RIGHT_VIEW: (
        "the disparity map belongs to the right image; provide the left image's map"
    ),
    ConventionKind.UPSIDE_DOWN: (
        "the disparity map is upside down; note that PFM stores the bottom row first"
    ),
}


class DisparityUnits(NamedTuple):
    """The parameters that convert stored values to pixels, as `stored / scale + offset`."""

    scale: float = 1
    offset: float = 0


def validate_geometry(
    left: np.ndarray,
    right: np.ndarray,
    disparity: np.ndarray,
    mask: np.ndarray,
    units: DisparityUnits,
) -> None:
    """Raise an InputError that names the most likely cause if `disparity` does not fit the images.

    `left`, `right`, `disparity` and `mask` have shape (height, width). `disparity` is in pixels,
    after conversion with `units`.
    """
    is_known = np.isfinite(disparity)
    if is_known.sum() < MIN_POINT_COUNT:
        raise InputError(
            f"the disparity map must have at least {MIN_POINT_COUNT} known pixels, "
            f"got {is_known.sum()}; check the file."
        )
    for eye, image in (("left", left), ("right", right)):
        if not np.ptp(image, axis=1).any():
            raise InputError(f"the {eye} image has no contrast along its rows; check the file.")
    if np.array_equal(left, right):
        raise InputError("the left and right images are identical; provide one for each eye.")
    # The minimum and maximum may be sentinel values, so exclude them if enough pixels remain.
    is_valid = (disparity > np.nanmin(disparity)) & (disparity < np.nanmax(disparity))
    if is_valid.sum() < max(MIN_POINT_COUNT, is_known.sum() / 10):
        is_valid = is_known
    is_sparse = bool(is_known.mean() < 0.5)

    def diagnose_region(region: np.ndarray) -> str | None:
        scorer = ConventionScorer(left, right, disparity, is_valid, region)
        return _diagnose_mismatch(scorer, is_sparse, units)

    included, excluded = is_valid & mask, is_valid & ~mask
    message = diagnose_region(included if included.sum() >= MIN_POINT_COUNT else is_valid)
    if message and excluded.sum() > included.sum() and not diagnose_region(excluded):
        message = (
            "the images match only in the pixels that the mask excludes; list a file that is white "
            "where usable under `mask`, and one that is white where occluded under `occlusions`"
        )
    if message:
        raise InputError(f"{message}.")


def find_sentinel_values(left: np.ndarray, right: np.ndarray, disparity: np.ndarray) -> list[float]:
    """Return the minimum and maximum of `disparity`, each only if the images don't match there.

    Such a sentinel value, for example 0, -1 or 255, marks an unknown or clipped disparity and must
    not become a label.
    """
    sentinels = []
    for value in (np.nanmin(disparity), np.nanmax(disparity)):
        mask = disparity == value
        if mask.sum() >= MIN_SENTINEL_COUNT:
            rows = sample_rows(mask)
            matcher = GradientMatcher(left[rows], right[rows])
            if matcher.compute_correlation(sample_points(mask[rows]), value) < MIN_CORRELATION:
                sentinels.append(float(value))
    return sentinels


def _diagnose_mismatch(
    scorer: ConventionScorer, is_sparse: bool, units: DisparityUnits
) -> str | None:
    """Return an error message, or None if the declared convention fits the images."""

    def fits_images(convention: DisparityConvention) -> bool:
        # Sparse maps are laser scans from another position and time, so their errors are larger.
        max_scatter = MAX_SCATTER * scorer.matcher.blur * (2 if is_sparse else 1)
        max_scatter = max(max_scatter, 1.5 * scorer.estimate_rounding_error(convention))
        return (
            scorer.compute_correlation(convention) >= MIN_CORRELATION
            and scorer.measure_scatter(convention) <= max_scatter
        )

    best, declared = scorer.find_best_convention(), scorer.declared
    best_scatter = scorer.measure_scatter(best)
    # A bias is tolerated if it is smaller than the ground truth's other errors.
    tolerance = max(MAX_BIAS, best_scatter, scorer.estimate_rounding_error(best))
    is_affine = best.kind in AFFINE_KINDS
    if is_affine:
        is_biased = scorer.compute_distance(best, declared) > tolerance
        is_rejected = is_biased and scorer.is_better_convention(best, declared)
    else:  # on a lattice, a wrong convention can match the edges better and the surfaces worse
        is_rejected = best_scatter <= max(MAX_BIAS, scorer.measure_scatter(declared))
    if not is_rejected and fits_images(declared):
        return None
    if not fits_images(best) or (
        is_affine and scorer.compute_correlation(best) < MIN_SUGGESTION_CORRELATION
    ):
        return NO_FIT_MESSAGE
    if best.kind is ConventionKind.DEPTH:
        return (
            "the disparity map contains depths instead of disparities; save the focal length "
            "times the baseline divided by each depth, which here is about "
            f"{best.factor * units.scale:.3g} divided by each stored value"
        )
    return _format_suggestion(best, units, _suggest_units(scorer, best, units, tolerance))


def _suggest_units(
    scorer: ConventionScorer, fit: DisparityConvention, units: DisparityUnits, tolerance: float
) -> DisparityUnits:
    """Return the simplest scale and its offset that reproduce `fit` within `tolerance` pixels.

    The candidates are tried in this order: the current scale, the nearest power of 2, and the
    fitted scale rounded to 1 to 6 significant digits.
    """
    exact_scale = units.scale / fit.factor
    power_of_two = np.sign(exact_scale) * 2.0 ** round(np.log2(abs(exact_scale)))
    rounded_scales = (float(f"{exact_scale:.{digits}g}") for digits in range(1, 7))
    for scale in (units.scale, power_of_two, *rounded_scales):
        rounded_fit = scorer.replace_factor(fit, units.scale / scale)
        if scorer.compute_distance(fit, rounded_fit) < tolerance:
            break
    return DisparityUnits(scale, round(units.offset * rounded_fit.factor + rounded_fit.offset, 2))


def _format_suggestion(
    fit: DisparityConvention, units: DisparityUnits, suggested_units: DisparityUnits
) -> str:
    changes = zip(DisparityUnits._fields, units, suggested_units, strict=True)
    fix = " and ".join(f"`{column}` to {new:g}" for column, old, new in changes if new != old)
    if fit.kind in MESSAGES_BY_KIND:
        return MESSAGES_BY_KIND[fit.kind] + (f", and set {fix}" if fix else "")
    if not fix:
        return NO_FIT_MESSAGE
    if suggested_units.scale == units.scale:
        return (
            "the disparities have a constant offset, as when the images are cropped differently; "
            f"set {fix}"
        )
    if fit.factor > 0:
        return f"at scale {units.scale:g} the disparities do not fit the images; set {fix}"
    message = "the disparities have the wrong sign for left[y, x] to match right[y, x - d]; "
    # Negative disparities are rare, so swapping both the images and their maps is equally likely.
    if np.median(fit.compute_labels()) < 0:
        message += "if `left` is the right eye's view, exchange the images and their maps, or else "
    return f"{message}set {fix}"
