"""Train and test all models at one parameter set in memory, and store only their scores."""

from stereodev.experiments.learning.experiment import run_seeds
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import read_scene_pools


def execute_job(job: Job) -> None:
    job.write_table("scores", run_seeds(job.config, job.seeds, read_scene_pools(job)))
