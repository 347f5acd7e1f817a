"""Write the `tests` table, with the error of each network under each test condition."""

from stereodev.evaluation.scoring import build_tests_table
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._networks import read_evaluation_inputs


def execute_job(job: Job) -> None:
    evaluation_inputs = read_evaluation_inputs(job)
    job.write_table(
        "tests", build_tests_table(job.read_table("runs"), evaluation_inputs, job.config)
    )
