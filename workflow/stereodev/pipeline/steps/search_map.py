"""Evaluate every claim at each space-filling parameter set in one shard."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from stereodev.experiments.learning.experiment import run_seeds
from stereodev.experiments.search.space import run_map_trials
from stereodev.experiments.search.trials import SearchContext
from stereodev.io.parquet import read_table
from stereodev.io.paths import parse_range
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._formats import read_scene_pools


def execute_job(job: Job) -> None:
    indices = parse_range(job.wildcards["shard"])
    job.write_table("map_trials", run_map_trials(create_search_context(job), indices))


def create_search_context(job: Job) -> SearchContext:
    """Return a `SearchContext` that runs trials with the config and scenes of `job`."""
    return SearchContext(job.config, partial(run_seeds, pools=read_scene_pools(job)))


def iterate_tables(job: Job, *inputs: str) -> Iterator[pd.DataFrame]:
    """Yield each file of the job's inputs named in `inputs` as a DataFrame, to limit memory use."""
    return (read_table(path).to_pandas() for name in inputs for path in job.inputs[name])
