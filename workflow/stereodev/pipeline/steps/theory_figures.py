"""Figures of the detector's theory."""

from stereodev.detection.solvers.equivocation import compute_prior_entropy
from stereodev.pipeline.job import Job
from stereodev.report.detector_sensors import plot_quantisers, plot_required_sensors
from stereodev.report.detector_theory import (
    plot_error_probability,
    plot_mutual_information,
    plot_saturation_rates,
)


def run(job: Job) -> None:
    detection, ceiling = job.read("detection"), compute_prior_entropy(job.config.detector.prior1)
    job.write_figure("sensors", plot_quantisers(job.read("sensors")))
    job.write_figure("error_probability", plot_error_probability(detection))
    job.write_figure("information", plot_mutual_information(detection, ceiling))
    job.write_figure("saturation", plot_saturation_rates(detection, job.read("saturation_fits")))
    job.write_figure("sensors_needed", plot_required_sensors(job.read("sensors_needed")))
