"""Write the `fitted_thresholds` table, with one row per quantiser and sensor count."""

from stereodev.experiments.populations.growth import build_thresholds_table
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    table = build_thresholds_table(job.config.populations, job.config.detector)
    job.write_table("fitted_thresholds", table)
