"""Summarise the verdicts at the space-filling parameter sets."""

import pandas as pd

from stereodev.experiments.search.map_tables import (
    compute_map_factor_effects,
    compute_map_fractions,
    evaluate_map_claims,
    extract_parameter_table,
)
from stereodev.experiments.search.trials import SearchContext
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import iterate_tables


def execute_job(job: Job) -> None:
    search = SearchContext(job.config)
    verdicts = pd.concat(
        evaluate_map_claims(search, trials) for trials in iterate_tables(job, "map")
    )
    settings = extract_parameter_table(
        pd.concat(trials.drop_duplicates("trial") for trials in iterate_tables(job, "map"))
    )
    job.write_table("search_settings", settings.reset_index())
    job.write_table("search_map", verdicts)
    job.write_table("search_shares", compute_map_fractions(search, verdicts, settings))
    job.write_table("search_factors", compute_map_factor_effects(search, verdicts, settings))
