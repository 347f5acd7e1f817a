"""Train one model on one data set, and write one row per seed."""

from functools import cache

from stereodev.data.datasets import Dataset, open_dataset
from stereodev.experiments.learning.experiment import train_models
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import open_seed_data, read_scene_pools


def execute_job(job: Job) -> None:
    @cache
    def get_dataset() -> Dataset:
        return open_dataset(job.config.datasets[0], job.config, read_scene_pools(job))

    with open_seed_data(job) as seeds, job.open_output() as append_rows:
        for runs in train_models(seeds, get_dataset, job.config):
            append_rows(runs)
            for row in runs.select(["seed", "diverged", "test_rmse"]).to_pylist():
                status = "diverged" if row["diverged"] else f"test RMSE {row['test_rmse']:.4f}"
                print(f"seed {row['seed']}: {status}")
