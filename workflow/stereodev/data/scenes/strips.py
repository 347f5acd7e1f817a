"""Extract strips of `stimuli.retina` pixels from a real scene, independently of the seed."""

import numpy as np

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.batch import create_random_stream
from stereodev.data.scenes.pairs import StereoPair
from stereodev.data.scenes.sampling import extract_windows
from stereodev.data.scenes.splits import StripTable
from stereodev.data.scenes.strip_selection import compute_right_start_column, find_usable_strips


def extract_strips(
    pair: StereoPair, stimuli: StimulusSettings, natural: NaturalSettings
) -> StripTable:
    """Return a table of the usable strips of `pair`.

    If there are more than `natural.max_strips`, that many are sampled with a fixed seed. The table
    contains these arrays:

    - `left`: the unnormalized luminances, of shape (strips, retina).
    - `right`: the luminances for all fixation shifts, of shape (strips, retina + disparity span).
    - `disparity`: the mean ground-truth disparity in pixels, of shape (strips,).
    - `row` and `column`: the position of the left strip's first pixel, of shape (strips,).
    - `image_rows`: the height of the image, of shape (strips,).
    """
    width = stimuli.retina
    is_usable, mean_disparity = find_usable_strips(pair, stimuli, natural)
    flat_indices = np.flatnonzero(is_usable)
    count = min(len(flat_indices), natural.max_strips)
    sample = create_random_stream(0, "natural", "pool").choice(
        len(flat_indices), count, replace=False
    )
    row, column = np.unravel_index(flat_indices[np.sort(sample)], is_usable.shape)
    disparity = mean_disparity[row, column]
    right_start = compute_right_start_column(column, disparity, stimuli.max_disparity)
    return {
        "left": extract_windows(pair.left, row, column, width),
        "right": extract_windows(pair.right, row, right_start, width + stimuli.disparity_span),
        "disparity": disparity,
        "row": row.astype(np.int32),
        "column": column.astype(np.int32),
        "image_rows": np.full(count, len(is_usable), np.int32),
    }
