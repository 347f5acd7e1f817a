"""Select the usable strips of a scene, and report why the other strips are rejected."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.scenes.pairs import StereoPair, generate_row_chunks
from stereodev.errors import InputError

# The reason and the suggested fix for each criterion, in the order of evaluation.
CRITERIA = (
    ("lack ground truth", "lower natural.min_known if the ground truth is sparse"),
    ("are masked or occluded", "check that the mask is white where it should be used"),
    ("vary too much in disparity", "raise natural.max_variation or lower stimuli.retina"),
    ("extend beyond the right image", "lower stimuli.max_disparity or use wider images"),
    ("have pixels that an image marks as no data", "check the images' GDAL_NODATA tags"),
    ("have too little contrast", "lower natural.min_contrast"),
)
USABLE = len(CRITERIA)  # the status of a strip that fails no criterion


def find_usable_strips(
    pair: StereoPair, stimuli: StimulusSettings, natural: NaturalSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the usable strips of `pair`, and the mean disparity of every strip.

    Both arrays are indexed by the strip's first pixel in the left image, and have shape (image
    height, image width - `stimuli.retina` + 1). Raise an InputError if fewer than
    `natural.min_strips` strips are usable.
    """
    image_height, image_width = pair.left.shape
    if image_width < (min_width := stimuli.retina + stimuli.disparity_span):
        raise InputError(
            f"Scene {pair.name!r} is {image_width} pixels wide, but a strip needs {min_width}; "
            "use wider images or lower stimuli.retina."
        )
    is_usable = np.empty((image_height, image_width - stimuli.retina + 1), bool)
    mean_disparity = np.empty(is_usable.shape, np.float32)
    status_counts = np.zeros(USABLE + 1, int)
    for rows in generate_row_chunks(pair.left.shape):
        status, mean_disparity[rows] = _classify_strips(pair, rows, stimuli, natural)
        is_usable[rows] = status == USABLE
        status_counts += np.bincount(status.ravel(), minlength=USABLE + 1)
    if status_counts[USABLE] < natural.min_strips:
        raise InputError(_format_strip_count_error(pair.name, status_counts, natural.min_strips))
    return is_usable, mean_disparity


def compute_right_start_column(
    column: np.ndarray, disparity: np.ndarray, max_disparity: int
) -> np.ndarray:
    """Return the first column of the right-image segment for the left strip at `column`.

    The segment contains the right window for every fixation shift up to `max_disparity`.
    """
    return column - np.ceil(disparity).astype(int) - max_disparity


def _classify_strips(
    pair: StereoPair, rows: slice, stimuli: StimulusSettings, natural: NaturalSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of the first failed criterion and the mean disparity of each strip.

    Both arrays have shape (rows, image width - `stimuli.retina` + 1). The running time is
    independent of `stimuli.retina`.
    """
    width, span = stimuli.retina, stimuli.disparity_span
    disparity = pair.disparity[rows]
    is_known = np.isfinite(disparity)
    is_visible = is_known & pair.visible[rows]
    known_count = _compute_moving_sum(is_known, width)
    total = _compute_moving_sum(np.where(is_visible, disparity, 0), width)
    mean = (total / np.maximum(known_count, 1)).astype(np.float32)
    maximum = -_compute_moving_min(np.where(is_visible, -disparity, np.inf), width)
    minimum = _compute_moving_min(np.where(is_visible, disparity, np.inf), width)

    left, right = pair.left[rows], pair.right[rows]
    left_contrast = _compute_moving_std(np.nan_to_num(left), width)
    right_contrast = _compute_moving_min(_compute_moving_std(np.nan_to_num(right), width), span + 1)
    start = compute_right_start_column(np.arange(mean.shape[1]), mean, stimuli.max_disparity)
    clipped_start = start.clip(0, right_contrast.shape[1] - 1)
    contrast = np.minimum(left_contrast, np.take_along_axis(right_contrast, clipped_start, axis=1))
    right_nodata_count = np.take_along_axis(
        _compute_moving_sum(np.isnan(right), width + span), clipped_start, axis=1
    )
    failures = [
        known_count / width < natural.min_known,
        _compute_moving_sum(is_visible, width) < known_count,
        maximum - minimum > natural.max_variation,
        start != clipped_start,
        _compute_moving_sum(np.isnan(left), width) + right_nodata_count > 0,
        contrast < natural.min_contrast,
    ]
    return np.select(failures, list(range(USABLE)), USABLE), mean


def _compute_moving_sum(values: np.ndarray, width: int) -> np.ndarray:
    sums = np.pad(np.cumsum(values, axis=1, dtype=float), ((0, 0), (1, 0)))
    return sums[:, width:] - sums[:, :-width]


def _compute_moving_std(values: np.ndarray, width: int) -> np.ndarray:
    mean = _compute_moving_sum(values, width) / width
    mean_square = _compute_moving_sum(np.square(values, dtype=float), width) / width
    return np.sqrt(np.maximum(mean_square - mean**2, 0))


def _compute_moving_min(values: np.ndarray, width: int) -> np.ndarray:
    minimum = minimum_filter1d(values, width, axis=1, origin=-(width // 2))
    return minimum[:, : values.shape[1] - width + 1]


def _format_strip_count_error(scene_name: str, status_counts: np.ndarray, min_strips: int) -> str:
    rejections = [
        f"{count:,} {reason}"
        for (reason, _), count in zip(CRITERIA, status_counts, strict=False)
        if count
    ]
    # Each criterion applies only to the strips that passed the earlier ones. Among the criteria
    # with at least `min_strips` inputs, suggest a fix for the one with the highest rejection rate.
    input_counts = np.cumsum(status_counts[::-1])[::-1]
    if criterion_count := np.count_nonzero(input_counts >= min_strips):
        rejection_rates = status_counts[:criterion_count] / input_counts[:criterion_count]
        fix = CRITERIA[np.argmax(rejection_rates)][1]
        suggestion = f"Of {input_counts[0]:,}, {', '.join(rejections)}; {fix}"
    else:
        suggestion = "Use larger images or lower natural.min_strips"
    return (
        f"Scene {scene_name!r} has too few usable strips: {status_counts[USABLE]}, "
        f"but natural.min_strips is {min_strips}. {suggestion}."
    )
