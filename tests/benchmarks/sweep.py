"""Benchmark the total run time of the default sweep, and its scaling with the number of seeds."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from tests.benchmarks.measuring import (
    configure_project,
    measure_workflow_run,
    print_header,
    print_row,
)
from tests.workflow.harness import Project

CORES = 2


def benchmark_sweep(name, **config):
    with TemporaryDirectory() as directory:
        project = configure_project(Project(Path(directory, "sweep")), **config)
        seconds, megabytes = measure_workflow_run(project, "robustness", cores=CORES)
        files = project.cache.glob("*trial/**/*scores-*.parquet")
        run_count = sum(pq.read_metadata(path).num_rows for path in files)
        disk = sum(path.stat().st_size for path in project.directory.glob("**/*")) / 1e6
    print_row(name, f"{run_count:,}", f"{seconds:.0f}", f"{megabytes:.0f} MB", f"{disk:.0f} MB")


def main():
    print_header("Sweep", "Runs", "Seconds", "Largest process", "Disk")
    benchmark_sweep("default")
    for seeds in (30, 300):
        sweep = {"seeds": seeds, "factors": {"network.init_scale": [0.1, 1]}}
        benchmark_sweep(f"2 settings, {seeds} seeds", sweep=sweep)
