"""Concatenate the Imax runs into the `imax` table."""

from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    runs = job.read_table("runs").astype({"bits": "Int64"})
    job.write_table("imax", runs.sort_values(["bits", "n", "seed"]))
