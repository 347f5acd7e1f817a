"""The `natural` data set: items sampled from the strips of real scenes."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.batch import StereoRows, create_random_stream
from stereodev.data.scenes.splits import StripTable, assign_splits
from stereodev.errors import InputError

BINS_PER_PIXEL = 4  # resolution of the disparity histogram that sampling equalizes
CANDIDATES_PER_ITEM = 40  # enough to equalize the histogram; bounds the run time for many scenes


@dataclass
class Scenes:
    """Samples items from real scenes, with disjoint strips in the splits of each seed."""

    strips: dict[str, StripTable]  # from `extract_strips`, by scene name
    stimuli: StimulusSettings
    natural: NaturalSettings

    def __post_init__(self) -> None:
        # A duplicate scene could put the same strips into both the training and the test split.
        names_by_content: dict[bytes, str] = {}
        for name, table in sorted(self.strips.items()):
            original = names_by_content.setdefault(table["left"][:64].tobytes(), name)
            if original != name:
                raise InputError(f"Scene {name!r} is a copy of {original!r}; remove one.")
        self._assign_splits = lru_cache(64)(
            partial(assign_splits, self.strips, self.stimuli, self.natural)
        )

    def draw_splits(self, seed: int) -> dict[str, StereoRows]:
        """Return the `train`, `validation` and `test` items of `seed`."""
        strip_indices = self._assign_splits(seed)
        return {
            split: self._sample_items(
                strip_indices[split], size, create_random_stream(seed, "natural", split)
            )
            for split, size in self.stimuli.split_sizes.items()
        }

    def draw_training_rows(self, rng: np.random.Generator, count: int, seed: int) -> StereoRows:
        """Sample `count` items from the training strips of `seed`.

        If `count` exceeds `stimuli.train_items`, several independent samples are concatenated, so
        items may repeat.
        """
        size, strip_indices = min(count, self.stimuli.train_items), self._assign_splits(seed)
        batches = [
            self._sample_items(strip_indices["train"], size, rng) for _ in range(0, count, size)
        ]
        return StereoRows(
            *(np.concatenate(arrays)[:count] for arrays in zip(*batches, strict=True))
        )

    def _sample_items(
        self, strip_indices: dict[str, np.ndarray], size: int, rng: np.random.Generator
    ) -> StereoRows:
        span, contrast = self.stimuli.disparity_span, self.natural.contrast
        candidates = _sample_candidates(self.strips, strip_indices, size, span, rng)
        index, shift, label = _sample_fixations(candidates["disparity"], size, span, rng)
        left = candidates["left"][index]
        # Starting the right window further left moves its content to the right.
        right = extract_windows(candidates["right"], index, span - shift, self.stimuli.retina)
        label += self.stimuli.min_disparity
        return StereoRows(
            _normalize_strips(left, contrast), _normalize_strips(right, contrast), label
        )


def extract_windows(
    image: np.ndarray, row: np.ndarray, start: np.ndarray, width: int
) -> np.ndarray:
    """Stack `image[row[i], start[i] : start[i] + width]` over i, into shape (len(row), width)."""
    return np.lib.stride_tricks.sliding_window_view(image, width, axis=1)[row, start]


def _sample_candidates(
    strips: dict[str, StripTable],
    strip_indices: dict[str, np.ndarray],
    item_count: int,
    disparity_span: int,
    rng: np.random.Generator,
) -> StripTable:
    """Sample enough candidate strips from `strips` to build `item_count` items.

    `strip_indices` maps each scene name to the indices of its eligible strips.
    """
    strip_counts = [len(indices) for indices in strip_indices.values()]
    scene_index = np.repeat(np.arange(len(strip_indices)), strip_counts)
    candidate_count = max(item_count, CANDIDATES_PER_ITEM * item_count // disparity_span)
    sample = rng.choice(len(scene_index), min(candidate_count, len(scene_index)), replace=False)
    strip_index = np.concatenate(list(strip_indices.values()))[sample]
    scene_index = scene_index[sample]
    return {
        key: np.concatenate(
            [
                strips[name][key][strip_index[scene_index == i]]
                for i, name in enumerate(strip_indices)
            ]
        )
        for key in ("left", "right", "disparity")
    }


def _sample_fixations(
    disparity: np.ndarray, item_count: int, span: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sample distinct (strip, shift) pairs whose residual disparities cover 0 to `span` uniformly.

    Return the strip indices, the shifts and the residual disparities, each of shape (item_count,).
    The shifts are integers, so no pixel is interpolated, and the fractional part of each label
    comes from the scene's ground truth.
    """
    index, shift = np.divmod(rng.permutation(len(disparity) * (span + 1)), span + 1)
    label = np.ceil(disparity[index]).astype(float) - disparity[index] + shift
    index, shift, label = (values[label <= span] for values in (index, shift, label))

    # Take candidates from the disparity bins in round-robin order, skipping exhausted bins.
    bins = np.minimum((label * BINS_PER_PIXEL).astype(int), span * BINS_PER_PIXEL - 1)
    order = np.argsort(bins, kind="stable")
    rank_in_bin = np.empty(len(bins))
    rank_in_bin[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    # Break ties at random, so that the last, incomplete round favours no bin.
    rank_in_bin += rng.random(span * BINS_PER_PIXEL)[bins]
    selected = rng.permutation(np.argsort(rank_in_bin, kind="stable")[:item_count])
    return index[selected], shift[selected], label[selected]


def _normalize_strips(strips: np.ndarray, contrast: float) -> np.ndarray:
    """Normalize each row of `strips` to mean 0.5 and standard deviation `contrast`.

    This removes differences in exposure.
    """
    centred = strips - strips.mean(axis=1, keepdims=True, dtype=float)
    return 0.5 + centred * contrast / centred.std(axis=1, keepdims=True)
