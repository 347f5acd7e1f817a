"""Select the best candidate of an optimisation task, and score it on held-out seeds."""

from stereodev.experiments.search.confirmation import compute_held_out_scores
from stereodev.experiments.search.goals import OptimizationTask
from stereodev.experiments.search.selection import select_best_candidate
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import create_search_context, iterate_tables


def execute_job(job: Job) -> None:
    search, task = create_search_context(job), OptimizationTask(*job.params["seek"])
    parameters = select_best_candidate(search, task, iterate_tables(job, "map", "rounds"))
    job.write_table("winner_scores", compute_held_out_scores(search, task, parameters, "confirm"))
