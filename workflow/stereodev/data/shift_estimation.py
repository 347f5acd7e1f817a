"""Estimate the interocular shift of a batch of stereo pairs as a linear function of its labels.

Each block of the left image is compared with the right image at every integer shift. A block also
matches if its contrast is inverted, and any block may belong to a background with zero shift.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stereodev.data.batch import StereoRows
from stereodev.transforms.viewing import shift_images

BLOCK_WIDTH = 8  # pixels
MIN_SEARCH_RADIUS = 31  # pixels; covers the default image width
# Two hypotheses are compared only if their shifts differ on at least this many items.
MIN_ITEM_COUNT = 16
MIN_Z_SCORE = 5  # the z-score above which the labels are rejected
MAX_LABEL_Z_SCORE = 3  # the z-score above which the labels count as matching a surface
MIN_SUPPORT_RATIO = 1.5
# Two hypotheses differ on an item if their shifts are at least this many pixels apart.
MIN_ITEM_ERROR = 1
MIN_RMS_ERROR = 0.6  # pixels; truncating disparities to integers gives an RMS error of 0.58


class LinearShift(NamedTuple):
    """The hypothesis that the right image is shifted by `slope * label + offset` pixels."""

    slope: float
    offset: float


def find_conflicting_shift(batch: StereoRows) -> LinearShift | None:
    """Return a shift that fits the images of `batch` and contradicts its labels, or None."""
    if np.ptp(batch.disparity) == 0:
        return None
    return _find_negligible_shift(batch) or _find_better_shift(batch)


def _find_negligible_shift(batch: StereoRows) -> LinearShift | None:
    """Return the fitted shift if it is far below one pixel, or None otherwise.

    For such a shift, `right - left` is proportional to the horizontal gradient of `left`.
    """
    left, right, labels = batch
    gradient, difference = np.diff(left), (right - left)[:, 1:-1]
    if not np.square(difference).mean() < 0.05 * np.square(gradient).mean() or labels.std() < 0.25:
        return None
    predictors = -labels[:, None] * np.stack([gradient[:, 1:], gradient[:, :-1]])
    design, target = predictors.reshape(2, -1).T, difference.ravel()
    coefficients = np.linalg.lstsq(design, target)[0]
    residual = np.square(target - design @ coefficients).sum()
    is_linear = residual <= 0.5 * np.square(target).sum() + 1e-18 * target.size
    slope = float(coefficients.sum())
    return LinearShift(slope, 0) if is_linear and abs(slope) < 0.2 else None


def _find_better_shift(batch: StereoRows) -> LinearShift | None:
    """Return a shift that matches the images significantly better than the labels, or None.

    The shift is fitted to the first third of the items in `batch` and tested on the remaining
    items.
    """
    labels, image_width = batch.disparity, batch.left.shape[1]
    radius = min(image_width // 2, max(MIN_SEARCH_RADIUS, int(4 * np.abs(labels).max())))
    costs = _compute_block_costs(batch.left, batch.right, radius)
    fit_count = len(labels) // 3
    best, constant = _fit_linear_shift(costs[:fit_count], labels[:fit_count])
    left, right, labels, costs = (array[fit_count:] for array in (*batch, costs))
    shifts = best.slope * labels + best.offset
    differs = np.abs(shifts - labels) >= MIN_ITEM_ERROR
    if differs.sum() < MIN_ITEM_COUNT or np.sqrt(np.mean((shifts - labels) ** 2)) < MIN_RMS_ERROR:
        return None

    def get_integer_costs(shifts: np.ndarray | int) -> np.ndarray:
        index = np.rint(shifts).astype(int).clip(-radius, radius) + radius
        return costs[np.arange(len(costs)), index]

    def compute_subpixel_costs(shifts: np.ndarray) -> np.ndarray:
        return _compute_block_costs(left, shift_images(right, -shifts), radius=0)[:, 0]

    def compute_label_costs(offset: int) -> np.ndarray:
        """Return the minimum block costs over the exact, floored and ceiled labels + `offset`."""
        rounded = (get_integer_costs(rounding(labels) + offset) for rounding in (np.floor, np.ceil))
        return np.min([compute_subpixel_costs(labels + offset), *rounded], axis=0)

    background, labelled = get_integer_costs(0), compute_label_costs(0)
    # Use either integer or sub-pixel costs for all blocks. Selecting the minimum per block would
    # let chance matches favour the alternative hypothesis.
    alternative = min(
        get_integer_costs(shifts), compute_subpixel_costs(shifts), key=lambda c: c.sum()
    )
    # Non-periodic images have a discontinuity where they wrap around, so exclude the blocks that
    # either hypothesis shifts across the image border.
    starts = BLOCK_WIDTH * np.arange(costs.shape[2]) + np.stack([labels, shifts])[..., None]
    is_inside = ((starts >= 0) & (starts <= image_width - BLOCK_WIDTH)).all(axis=0)

    def compute_support(block_costs: np.ndarray, competitor_costs: np.ndarray) -> np.ndarray:
        """Return how much `block_costs` improve on the competitor and the background, per item."""
        gain = np.minimum(competitor_costs, background) - block_costs
        return gain.clip(0).sum(axis=1, where=is_inside)[differs]

    support, label_support = (
        compute_support(alternative, labelled),
        compute_support(labelled, alternative),
    )
    beats_labels = (
        _compute_z_score(support - label_support) > MIN_Z_SCORE
        and support.sum() > MIN_SUPPORT_RATIO * label_support.sum()
    )
    # A match is uninformative if a constant shift or another item's shift matches equally well.
    losses = (
        get_integer_costs(constant) - alternative,
        get_integer_costs(np.roll(shifts, 1)) - get_integer_costs(shifts),
    )
    follows_labels = all(
        _compute_z_score(loss.sum(axis=1, where=is_inside)) > MIN_Z_SCORE for loss in losses
    )
    # If the images show two surfaces and the labels describe one of them, then the labels match
    # better than the labels ± 2 pixels.
    labels_match_a_surface = all(
        _compute_z_score(label_support - compute_support(compute_label_costs(offset), alternative))
        > MAX_LABEL_Z_SCORE
        for offset in (-2, 2)
    )
    return best if beats_labels and follows_labels and not labels_match_a_surface else None


def _compute_block_costs(left: np.ndarray, right: np.ndarray, radius: int) -> np.ndarray:
    """Return the matching cost of each block of `left` at each shift from -`radius` to `radius`.

    The result has shape (items, 2 * radius + 1, blocks). A cost is the squared difference from the
    shifted block of `right`, after each block's mean is subtracted and each eye's contrast is
    normalized. Costs are scaled to below 1, so that no strong edge dominates. The images are
    treated as periodic.
    """
    item_count, image_width = left.shape
    block_count = image_width // BLOCK_WIDTH
    eyes = []
    for images, padding in ((left, 0), (right, radius)):
        padded = np.pad(images, ((0, 0), (padding, padding)), mode="wrap")
        windows = sliding_window_view(padded, BLOCK_WIDTH, axis=1)
        centred = (windows - windows.mean(axis=2, keepdims=True)).astype(np.float32)
        contrast = centred[:, padding : padding + image_width - BLOCK_WIDTH + 1].std()
        eyes.append(centred / max(contrast, 1e-9))
    left_blocks = eyes[0][:, ::BLOCK_WIDTH]
    left_energy, right_energy = np.square(left_blocks).sum(axis=2), np.square(eyes[1]).sum(axis=2)
    costs = np.empty((item_count, 2 * radius + 1, block_count), np.float32)
    for block in range(block_count):
        positions = slice(block * BLOCK_WIDTH, block * BLOCK_WIDTH + 2 * radius + 1)
        product = np.matvec(eyes[1][:, positions], left_blocks[:, block])
        energy = left_energy[:, block, None] + right_energy[:, positions]
        costs[..., block] = (energy - 2 * np.abs(product)) / (energy + BLOCK_WIDTH)
    return costs


def _fit_linear_shift(costs: np.ndarray, labels: np.ndarray) -> tuple[LinearShift, int]:
    """Return the `LinearShift` of `labels` and the constant shift that best fit `costs`."""
    radius = costs.shape[1] // 2
    # The second term separates the background from a surface that is itself at shift 0.
    item_costs = np.minimum(costs, costs[:, radius, None]).sum(axis=2) + 0.1 * costs.sum(axis=2)
    steps = np.arange(-8 * radius, 8 * radius + 1) / 8
    offsets = np.setdiff1d(np.arange(-radius, radius + 1), 0)
    candidates = np.array(
        [(1, 0), (-1, 0)]
        + [(step / max(np.abs(labels).max(), 1e-9), 0) for step in steps]
        + [(sign, offset) for sign in (1, -1) for offset in offsets]
    )
    shifts = np.rint(candidates[:, :1] * labels + candidates[:, 1:]).astype(int)
    totals = item_costs[np.arange(len(labels)), shifts.clip(-radius, radius) + radius].sum(axis=1)
    # Periodic images fit many offsets equally well, so an offset must be clearly better.
    totals[candidates[:, 1] != 0] *= 1.02
    constant = int(item_costs.sum(axis=0).argmin()) - radius
    return LinearShift(*candidates[totals.argmin()].tolist()), constant


def _compute_z_score(differences: np.ndarray) -> float:
    """Return the mean of `differences` divided by its standard error.

    A constant in the denominator keeps the result near 0 if all differences are negligible.
    """
    return float(differences.mean() * np.sqrt(len(differences)) / (differences.std() + 1e-3))
