"""Generate the training, validation and test items of each seed in a block."""

from stereodev.data.datasets import open_dataset
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import build_item_columns, read_scene_pools


def execute_job(job: Job) -> None:
    dataset = open_dataset(job.config.datasets[0], job.config, read_scene_pools(job))
    with job.open_output() as append_rows:
        for seed in job.seeds:
            append_rows(build_item_columns(seed, dataset.load_splits(seed)))
