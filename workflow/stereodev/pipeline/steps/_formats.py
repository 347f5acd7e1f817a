"""Conversion of stimuli, features and scene strips to and from their Parquet layouts."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import pyarrow as pa

from stereodev.data.batch import EncodedBatch, StereoBatch, StereoRows
from stereodev.data.datasets import SeedData
from stereodev.errors import InputError
from stereodev.io.parquet import open_parquet, read_row_group, read_row_groups
from stereodev.pipeline.job import Job

SPLITS = ("train", "validation", "test")
ERROR_COLUMN = "problem"  # the only column of an invalid scene's file, with the error message


def build_item_columns(seed: int, splits: Mapping[str, StereoBatch]) -> dict[str, np.ndarray]:
    """Return the row group of `seed` for a stimuli file, with one row per item."""
    split = np.repeat(SPLITS, [len(splits[name].disparity) for name in SPLITS])
    columns = {
        field: np.concatenate([getattr(splits[name], field) for name in SPLITS])
        for field in StereoRows._fields
    }
    return {"seed": np.full(len(split), seed), "split": split, **columns}


def read_items(path: Path) -> Iterator[tuple[int, dict[str, StereoBatch]]]:
    """Yield a tuple (seed, items by split name) for each seed in the stimuli file at `path`."""
    return ((int(group["seed"][0]), _split_items(group)) for group in read_row_groups(path))


def _split_items(group: Mapping[str, np.ndarray]) -> dict[str, StereoBatch]:
    batches = {}
    for name in SPLITS:
        mask = group["split"] == name
        rows = StereoRows(*(group[field][mask] for field in StereoRows._fields))
        batches[name] = StereoBatch.from_rows(rows)
    return batches


def read_test_items(job: Job) -> Iterator[tuple[int, dict[str, StereoBatch]]]:
    """Yield a tuple (seed, test items by data set name) for each seed in the input `stimuli`."""
    paths_by_dataset = defaultdict(list)
    for dataset, path in job.list_inputs_by_variant("stimuli"):
        paths_by_dataset[dataset].append(path)
    for block_paths in zip(*paths_by_dataset.values(), strict=True):
        for entries in zip(*map(read_items, block_paths), strict=True):
            seed, test_items = entries[0][0], [splits["test"] for _, splits in entries]
            yield seed, dict(zip(paths_by_dataset, test_items, strict=True))


def build_feature_table(splits: Mapping[str, EncodedBatch]) -> pa.Table:
    """Return the features of `splits`, flattened into one column, as the row group of one seed.

    Parquet reads a flat, non-nullable column ten times as fast as a column of lists.
    """
    responses = np.concatenate([splits[name].features.ravel() for name in SPLITS])
    return pa.table([responses], pa.schema([pa.field("response", pa.float32(), nullable=False)]))


@contextmanager
def open_seed_data(job: Job) -> Iterator[Iterator[SeedData]]:
    """Open the job's inputs `stimuli` and `features`, and yield an iterator of `SeedData`.

    The iterator has one element per seed, whose items and features are read on demand.
    """
    (dataset,), shape = job.config.datasets, job.config.filters.shape
    split_ends = np.cumsum(list(job.config.stimuli.split_sizes.values()))[:-1]
    with (
        open_parquet(job.inputs["stimuli"][0]) as stimuli,
        open_parquet(job.inputs["features"][0]) as features,
    ):
        disparities = stimuli.read(["disparity"], use_threads=False)[0].to_numpy()
        labels_by_seed = disparities.reshape(len(job.seeds), -1)

        def load_features(index: int, _: SeedData) -> dict[str, EncodedBatch]:
            flat_responses = read_row_group(features, index)["response"]
            split_responses = np.split(flat_responses, split_ends * prod(shape))
            split_labels = np.split(labels_by_seed[index], split_ends)
            return {
                name: EncodedBatch(responses.reshape(*shape, -1), labels)
                for name, responses, labels in zip(
                    SPLITS, split_responses, split_labels, strict=True
                )
            }

        def load_items(index: int) -> dict[str, StereoBatch]:
            return _split_items(read_row_group(stimuli, index))

        yield (
            SeedData(dataset, seed, partial(load_items, index), partial(load_features, index))
            for index, seed in enumerate(job.seeds)
        )


def read_scene_pools(
    job: Job, variants: Container[str] | None = None
) -> dict[str, dict[str, np.ndarray]]:
    """Return the image strips in the job's input `scenes`, by scene name.

    If `variants` is given, only the scenes with those wildcard values are read. If any scene is
    invalid, raise one InputError that names all invalid scenes.
    """
    pools = {
        scene: next(read_row_groups(path))
        for scene, path in job.list_inputs_by_variant("scenes")
        if variants is None or path.parent.name in variants
    }
    errors = [columns[ERROR_COLUMN][0] for columns in pools.values() if ERROR_COLUMN in columns]
    if errors:
        raise InputError("\n".join(errors))
    return pools
