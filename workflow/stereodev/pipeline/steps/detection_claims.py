"""Evaluate the claims of Gross's paper on the two-arm detector, for the `claims` table."""

from stereodev.experiments.detection.claims import evaluate_detection_claims
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    tolerance = job.config.detector.imax_tolerance
    job.write_table(
        "detection_claims",
        evaluate_detection_claims(
            job.read_table("saturation_fits"), job.read_table("imax"), tolerance
        ),
    )
