"""Compare the models, using the best parameter set of each model."""

from stereodev.experiments.search.best_comparison import compare_tuned_models
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import create_search_context, iterate_tables


def execute_job(job: Job) -> None:
    history = iterate_tables(job, "map", "rounds")
    job.write_table("search_best", compare_tuned_models(create_search_context(job), history))
