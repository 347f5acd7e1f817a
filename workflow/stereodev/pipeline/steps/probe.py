"""Run the probes on the networks of one block of seeds, and write one row per measurement."""

from stereodev.evaluation.probes import build_probe_table
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._networks import read_evaluation_inputs


def execute_job(job: Job) -> None:
    evaluation_inputs = read_evaluation_inputs(job)
    job.write_table("probes", build_probe_table(evaluation_inputs, job.config))
