"""Run the t-tests on the final test error and on the test error at the validation minimum."""

from stereodev.experiments.hypotheses import build_study_claims
from stereodev.experiments.learning.tables import build_score_table
from stereodev.pipeline.job import Job
from stereodev.stats.comparisons import METRIC_BY_TABLE, compare_models


def execute_job(job: Job) -> None:
    score_table, config = (
        build_score_table(job.read_table("runs"), job.read_table("tests")),
        job.config,
    )
    for name, measure in METRIC_BY_TABLE.items():
        job.write_table(
            name,
            compare_models(score_table, config.statistics, build_study_claims(config), measure),
        )
