"""Write the `power` table, with the seed count that each comparison requires."""

from stereodev.pipeline.job import Job
from stereodev.stats.power import build_power_table


def execute_job(job: Job) -> None:
    job.write_table(
        "power", build_power_table(job.read_table("comparisons"), job.config.statistics)
    )
