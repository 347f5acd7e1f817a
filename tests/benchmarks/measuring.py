"""Timing and Markdown table output for the benchmarks."""

import os
from time import perf_counter

# No optimisation was tuned on these sizes.
HELD_OUT_SIZES = {
    "stimuli": {"retina": 101, "train_items": 333},
    "filters": {"locations": 50},
    "network": {"groups": 11, "units": 5, "group_size": 9},
}


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*column_names):
    print()
    print_row(*column_names)
    print_row(*["---"] * len(column_names))


def measure_workflow_run(project, *arguments, cores=8):
    """Run the workflow of `project`, and return its wall time in seconds and peak memory in MB.

    The peak memory is the maximum resident set size of any single process.
    """
    start = perf_counter()
    process = project.start_workflow(*arguments, cores=cores)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.log.read_text()
    return perf_counter() - start, usage.ru_maxrss / 1e3


def configure_project(project, **overrides):
    """Reset the config of `project` to the defaults plus `overrides`, and return `project`."""
    project.config = {}
    project.update_config(**overrides)
    return project
