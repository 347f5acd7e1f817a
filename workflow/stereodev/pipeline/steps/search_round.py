"""Run one round of Bayesian optimisation for one task."""

from stereodev.experiments.search.goals import OptimizationTask
from stereodev.experiments.search.optimization import run_optimization_round
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import create_search_context, iterate_tables


def execute_job(job: Job) -> None:
    task, history = OptimizationTask(*job.params["seek"]), iterate_tables(job, "map", "rounds")
    job.write_table(
        "round_trials",
        run_optimization_round(
            create_search_context(job), task, int(job.wildcards["round"]), history
        ),
    )
