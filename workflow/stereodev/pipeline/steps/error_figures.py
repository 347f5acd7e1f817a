"""Figures of the test errors."""

from stereodev.pipeline.job import Job
from stereodev.report.rmse import (
    plot_paired_differences,
    plot_rmse_by_model,
    plot_rmse_by_test,
    plot_stage_order,
)


def run(job: Job) -> None:
    runs, statistics = job.read("runs"), job.config.statistics
    job.write_figure("rmse", plot_rmse_by_model(runs, job.read("baselines")))
    job.write_figure("stage_order", plot_stage_order(runs))
    job.write_figure(
        "differences", plot_paired_differences(job.read("comparisons"), runs, statistics)
    )
    job.write_figure("tests", plot_rmse_by_test(job.read("tests"), statistics.alpha))
