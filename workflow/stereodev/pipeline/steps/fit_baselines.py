"""Fit the baselines on one data set, and write one row per seed and baseline."""

from stereodev.evaluation.baselines import build_baseline_table
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import open_seed_data


def execute_job(job: Job) -> None:
    with open_seed_data(job) as seeds:
        job.write_table("baselines", build_baseline_table(seeds, job.config.stimuli))
