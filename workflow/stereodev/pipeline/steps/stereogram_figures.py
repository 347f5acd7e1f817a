"""Figures of the random-dot stereograms."""

from stereodev.pipeline.job import Job
from stereodev.report.detector_stereograms import (
    plot_depth_accuracy,
    plot_depth_maps,
    plot_dot_tuning,
)


def run(job: Job) -> None:
    job.write_figure("depth_maps", plot_depth_maps(job.read("depth_maps")))
    job.write_figure("depth_accuracy", plot_depth_accuracy(job.read("depth")))
    job.write_figure("dot_tuning", plot_dot_tuning(job.read("dot_tuning")))
