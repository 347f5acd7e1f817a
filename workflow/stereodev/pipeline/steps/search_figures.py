"""Draw the figures of the parameter search."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.search import FIGURES


def execute_job(job: Job) -> None:
    write_figures(
        job,
        FIGURES,
        search_shares=job.read_table("shares"),
        search_factors=job.read_table("factors"),
        search_trials=job.read_table("trials"),
        search_confirmation=job.read_table("confirmation"),
    )
