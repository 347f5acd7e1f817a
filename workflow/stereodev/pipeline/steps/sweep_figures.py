"""Draw the figures of the parameter sweep."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.sweep import FIGURES


def execute_job(job: Job) -> None:
    write_figures(
        job,
        FIGURES,
        robustness_claims=job.read_table("claims"),
        robustness_shares=job.read_table("shares"),
        robustness_factors=job.read_table("factors"),
        band_order=job.read_table("band_order"),
    )
