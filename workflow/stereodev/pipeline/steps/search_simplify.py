"""Simplify the best candidate of one goal, and score the result on new held-out seeds."""

from stereodev.experiments.search.confirmation import compute_held_out_scores
from stereodev.experiments.search.simplification import simplify_best_candidate
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import create_search_context


def execute_job(job: Job) -> None:
    search = create_search_context(job)
    task, parameters = simplify_best_candidate(
        search, job.params["goal"], job.read_table("winners")
    )
    job.write_table(
        "simplified_scores", compute_held_out_scores(search, task, parameters, "confirm again")
    )
