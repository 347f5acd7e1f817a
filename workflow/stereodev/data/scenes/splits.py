"""Assign strips to disjoint training, validation and test splits.

Strips belong to fixed groups, which are entire scenes or sets of row blocks. Each seed permutes the
assignment of groups to splits, so that no result depends on a single choice of test region.
"""

import math

import numpy as np

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.batch import create_random_stream
from stereodev.errors import InputError

StripTable = dict[
    str, np.ndarray
]  # one array per column, with one element per strip; see `extract_strips`

SPLIT_PATTERN = ("train", "test", "validation", "train")  # repeated if there are more groups
ROW_GROUP_COUNT = len(SPLIT_PATTERN)
NO_GROUP = -1  # for the rows in the gaps between blocks
MIN_GAP_ROWS = 4
# The target size of the smallest row group, as a fraction of all of a scene's strips, including
# those in the gaps.
TARGET_GROUP_FRACTION = 0.12


def assign_splits(
    strips: dict[str, StripTable], stimuli: StimulusSettings, natural: NaturalSettings, seed: int
) -> dict[str, dict[str, np.ndarray]]:
    """Return the indices of each split's strips, as `result[split][scene_name]`.

    The indices refer to the tables in `strips`, and the scene names are sorted. Raise an InputError
    if a split would be too small for any seed, not only for `seed`.
    """
    names = sorted(strips)
    by_scene = len(names) >= natural.split_by_scene_from
    groups = {
        name: np.full(len(strips[name]["row"]), index)
        if by_scene
        else _assign_row_groups(strips[name], natural)
        for index, name in enumerate(names)
    }
    pattern = np.resize(SPLIT_PATTERN, len(names) if by_scene else ROW_GROUP_COUNT)
    all_groups = np.concatenate(list(groups.values()))
    group_sizes = np.bincount(all_groups[all_groups != NO_GROUP], minlength=len(pattern))

    for split, required_count in stimuli.split_sizes.items():
        # In the worst case, this split gets the smallest groups. A strip gives one item per shift.
        smallest = np.argsort(group_sizes, kind="stable")[: (pattern == split).sum()]
        item_count = group_sizes[smallest].sum() * stimuli.disparity_span
        if item_count < required_count:
            small_scenes = [names[index] for index in smallest] if by_scene else names
            is_capped = item_count and any(
                len(groups[name]) >= natural.max_strips for name in small_scenes
            )
            raise InputError(
                f"Scene{'s' * (len(small_scenes) > 1)} {', '.join(map(repr, small_scenes))}: too "
                f"few usable strips for the {split} set, which would have {item_count} distinct "
                f"items, not {required_count}; lower stimuli.{split}_items, "
                f"raise natural.{'max_strips' if is_capped else 'max_variation'}, or "
                f"{'raise natural.split_by_scene_from' if by_scene else 'lower natural.row_gap'}."
            )

    split_of_group = create_random_stream(seed, "natural", "splits").permutation(pattern)
    return {
        split: {
            name: np.flatnonzero(np.isin(groups[name], np.flatnonzero(split_of_group == split)))
            for name in names
        }
        for split in stimuli.split_sizes
    }


def _assign_row_groups(strips: StripTable, natural: NaturalSettings) -> np.ndarray:
    """Return the group index of each strip, where a group consists of interleaved blocks of rows.

    Use the largest number of blocks that gives every group at least `TARGET_GROUP_FRACTION` of the
    strips. If no number does, maximize the size of the smallest group.
    """
    rows, row_index, counts = np.unique(strips["row"], return_inverse=True, return_counts=True)
    gap = max(MIN_GAP_ROWS, math.ceil(natural.row_gap * int(strips["image_rows"][0])))

    def score_balance(groups: np.ndarray) -> float:
        min_count = min(counts[groups == group].sum() for group in range(ROW_GROUP_COUNT))
        return min(TARGET_GROUP_FRACTION, min_count / counts.sum())

    # Blocks with equal strip counts fail if most strips are in a few rows, such as a floor.
    # Blocks with equal row counts are the fallback.
    partitions = (
        _partition_rows(rows, weights, blocks_per_group * ROW_GROUP_COUNT, gap)
        for blocks_per_group in range(natural.row_blocks, 0, -1)
        for weights in (counts, np.ones(len(rows)))
    )
    return max(partitions, key=score_balance)[row_index]


def _partition_rows(
    rows: np.ndarray, weights: np.ndarray, block_count: int, gap: int
) -> np.ndarray:
    """Split the sorted `rows` into `block_count` blocks, and return each row's group index.

    The blocks have about equal sums of `weights`, and are separated by `gap` rows.
    """
    groups = np.full(len(rows), NO_GROUP)
    first = 0
    for block in range(block_count):
        if first == len(rows):
            break
        cumulative_weights = np.cumsum(weights[first:])
        # Subtract the weight of the remaining gaps, or the last blocks would be too small.
        gap_fraction = (block_count - block - 1) * gap / (rows[-1] - rows[first] + 1)
        target_weight = cumulative_weights[-1] * (1 - gap_fraction) / (block_count - block)
        last = first + int(np.searchsorted(cumulative_weights, target_weight))
        groups[first : last + 1] = block % ROW_GROUP_COUNT
        first = int(np.searchsorted(rows, rows[last] + gap, side="right"))
    return groups
