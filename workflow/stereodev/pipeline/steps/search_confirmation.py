"""Test the best candidate of each optimisation task on its confirmation seeds."""

from stereodev.experiments.search.confirmation import confirm_candidates
from stereodev.experiments.search.trials import SearchContext
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import iterate_tables


def execute_job(job: Job) -> None:
    job.write_table(
        "winners",
        confirm_candidates(SearchContext(job.config), list(iterate_tables(job, "scores"))),
    )
