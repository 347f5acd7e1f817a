"""Compute the filter responses of each seed in a block."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import build_feature_table, read_items
from stereodev.transforms.energy import encode_splits


def execute_job(job: Job) -> None:
    with job.open_output() as append_rows:
        for _, items in read_items(job.inputs["stimuli"][0]):
            append_rows(build_feature_table(encode_splits(items, job.config.filters)))
