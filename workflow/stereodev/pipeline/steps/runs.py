"""Concatenate the errors of all training runs into the `runs` table."""

from stereodev.experiments.learning.tables import RUN_COLUMNS
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    job.write_table("runs", job.read_table("runs", RUN_COLUMNS))
