"""Compute the error rates, required neuron counts and saturation rates of neural populations."""

from stereodev.experiments.populations.growth import (
    build_growth_table,
    build_neurons_needed_table,
    build_saturation_table,
)
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    settings = job.config.populations, job.config.detector
    job.write_table("populations", build_growth_table(*settings))
    job.write_table("neurons_needed", build_neurons_needed_table(*settings))
    job.write_table("population_saturation", build_saturation_table(*settings))
