"""Figures of Monte Carlo and Imax."""

from stereodev.pipeline.job import Job
from stereodev.report.detector_simulation import plot_imax_against_theory, plot_monte_carlo_errors


def run(job: Job) -> None:
    job.write_figure("monte_carlo", plot_monte_carlo_errors(job.read("monte_carlo")))
    job.write_figure("imax", plot_imax_against_theory(job.read("imax")))
