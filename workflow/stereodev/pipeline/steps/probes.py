"""Concatenate the blocks of probe measurements into the `probes` table."""

from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    job.write_table("probes", job.read_table("blocks"))
