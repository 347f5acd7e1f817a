"""Concatenate the blocks of baseline errors into the `baselines` table."""

from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    job.write_table("baselines", job.read_table("fits"))
