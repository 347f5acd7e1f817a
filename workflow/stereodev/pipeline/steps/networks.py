"""Concatenate the weights, predictions and learning curves of all training runs."""

import pyarrow as pa

from stereodev.io.parquet import read_table
from stereodev.pipeline.job import Job

ROWS_PER_GROUP = 250  # small, so that a reader can skip the row groups of other seeds


def execute_job(job: Job) -> None:
    paths, buffered_tables = job.inputs["runs"], []
    with job.open_output() as append_rows:
        for path in paths:
            buffered_tables.append(read_table(path))
            if sum(map(len, buffered_tables)) >= ROWS_PER_GROUP or path == paths[-1]:
                append_rows(pa.concat_tables(buffered_tables))
                buffered_tables.clear()
