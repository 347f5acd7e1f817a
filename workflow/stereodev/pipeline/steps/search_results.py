"""Write the search's result tables, a config file for each goal, and its findings as text."""

from textwrap import fill

import pandas as pd

from stereodev.experiments.search.confirmation import confirm_candidates
from stereodev.experiments.search.goals import get_goal_file_name
from stereodev.experiments.search.outcome import (
    build_outcome_table,
    build_trial_summary,
    format_outcome_config,
)
from stereodev.experiments.search.trials import SearchContext
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.search_map import iterate_tables
from stereodev.report.search_findings import describe_search_outcomes


def execute_job(job: Job) -> None:
    search, best_verdicts = SearchContext(job.config), job.read_table("winners")
    simplified_verdicts = confirm_candidates(search, list(iterate_tables(job, "simplified_scores")))
    all_verdicts = pd.concat(
        [best_verdicts.assign(simplified=False), simplified_verdicts.assign(simplified=True)]
    )
    held_out_scores = [
        scores.assign(simplified=name == "simplified_scores")
        for name in ("winner_scores", "simplified_scores")
        for scores in iterate_tables(job, name)
    ]
    table = build_outcome_table(search, best_verdicts, simplified_verdicts)
    job.write_table("search", table)
    job.write_table("search_confirmation", all_verdicts)
    nonempty_scores = [scores for scores in held_out_scores if len(scores)]
    job.write_table(
        "search_runs", pd.concat(nonempty_scores or held_out_scores).drop(columns="setting")
    )
    job.write_table("search_trials", build_trial_summary(iterate_tables(job, "rounds")))
    for outcome in table.itertuples():
        job.write_text(get_goal_file_name(outcome.goal), format_outcome_config(search, outcome))
    lines = describe_search_outcomes(table, job.read_table("shares"), all_verdicts)
    paragraphs = [fill(line, 100, subsequent_indent="  ") + "\n" for line in lines]
    job.write_text("search.txt", "".join(paragraphs))
