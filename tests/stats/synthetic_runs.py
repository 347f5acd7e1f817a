"""Synthetic run tables with known differences between models."""

import pandas as pd

from stereodev.config.schedules import BUILT_IN_SCHEDULES
from stereodev.config.stimuli import PAPER_DATASETS


def make_synthetic_runs(
    rng, seed_count=12, gains=None, models=tuple(BUILT_IN_SCHEDULES), datasets=PAPER_DATASETS
):
    """Return a table of synthetic runs, with one row for each data set, model and seed.

    `test_rmse` is 0.5 plus an offset that all models of a seed share, plus noise. For a model in
    `gains`, it is reduced by `gains[model]`.
    """
    rows = []
    for dataset in datasets:
        seed_means = rng.normal(0.5, 0.05, seed_count)
        for model in models:
            errors = seed_means + rng.normal(0, 0.01, seed_count) - (gains or {}).get(model, 0)
            rows += [(dataset, model, seed, error) for seed, error in enumerate(errors)]
    runs = pd.DataFrame(rows, columns=["dataset", "model", "seed", "test_rmse"])
    return runs.assign(test="normal", guess_rmse=1.0, stopped_test_rmse=runs["test_rmse"])
