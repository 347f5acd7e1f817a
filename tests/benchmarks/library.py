"""Benchmark a 1,000-seed study in the workflow and in `stereodev.run` against SciPy.

The times for stereodev include start-up. SciPy runs in one process per core, and its time is
extrapolated from 100 seeds. The last table reports the time and memory that viewing conditions add
to `stereodev.run`.
"""

import re
import sys
import tracemalloc
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import stereodev
from stereodev.experiments.validation.validator import validate_config
from stereodev.transforms.schedules import resolve_schedules
from tests.benchmarks.measuring import (
    configure_project,
    measure_workflow_run,
    print_header,
    print_row,
)
from tests.reference import load_encoded_splits, train_reference_network
from tests.workflow.harness import Project

SEED_COUNT, SCIPY_SEED_COUNT, REPEAT_COUNT = 1000, 100, 3
RUN_SCRIPT = "import stereodev; stereodev.run(seeds={}, datasets=['planar'], cores={}).claims"


def time_scipy_training(seed):
    config = validate_config({})
    splits, start = load_encoded_splits(config, "planar", seed), perf_counter()
    for schedule in resolve_schedules(config).values():
        train_reference_network(splits, schedule, config.network, seed, validate=True)
    return perf_counter() - start


def measure_large_study(cores):
    """Return the total times and the time per workflow rule for a study of `SEED_COUNT` seeds.

    The totals, in seconds, are for SciPy, the targets `learning` and `comparisons.csv`, and
    `stereodev.run`. The times per rule are for the target `learning`.
    """
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        scipy_seconds = sum(pool.map(time_scipy_training, range(SCIPY_SEED_COUNT)))
    times = [scipy_seconds * SEED_COUNT / SCIPY_SEED_COUNT / cores]
    for target in ("learning", "results/tables/comparisons.csv", None):
        with TemporaryDirectory() as directory:
            project = configure_project(
                Project(Path(directory, "study")), seeds=SEED_COUNT, datasets=["planar"]
            )
            if target:
                times.append(measure_workflow_run(project, target, cores=cores)[0])
            else:
                project.launcher = [sys.executable, "-c", RUN_SCRIPT.format(SEED_COUNT, cores)]
                times.append(measure_workflow_run(project, cores=None)[0])
            if target == "learning":
                rule_seconds = read_rule_seconds(project)
    return times, rule_seconds


def read_rule_seconds(project):
    rule_seconds = Counter()
    for log in project.cache.glob("*/*/**/job*.log"):
        rule_seconds[log.relative_to(project.cache).parts[0]] += float(
            re.search(r"Done in ([\d.]+)", log.read_text())[1]
        )
    return rule_seconds


def measure_schedule_cost(schedule):
    """Return the CPU seconds to train 32 seeds with `schedule`, and the peak MB for 16 seeds.

    If `schedule` is None, the model is C2M.
    """
    models = {"models": [], "schedules": {"custom": schedule}} if schedule else {"models": ["C2M"]}
    config = {"seeds": 32, "datasets": ["planar"], "cores": 1, "progress": False, **models}
    start = process_time()
    stereodev.run(**config)
    seconds = process_time() - start
    tracemalloc.start()
    stereodev.run(**config | {"seeds": 16})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def main():
    print_header("Cores", "SciPy", "`learning`", "`comparisons.csv` alone", "`stereodev.run`")
    for cores in (2, 1):
        repeats, (*_, rule_seconds) = zip(
            *(measure_large_study(cores) for _ in range(REPEAT_COUNT)), strict=True
        )
        scipy, *stereodev_times = map(median, zip(*repeats, strict=True))
        print_row(
            cores,
            f"{scipy:.1f} s",
            *(f"{time:.1f} s, {scipy / time:.1f}×" for time in stereodev_times),
        )
    print_header("Rule, in `learning` on one core", "Seconds")
    for rule, seconds in rule_seconds.most_common(8):
        print_row(f"`{rule}`", f"{seconds:.1f}")
    print_row("All", f"{rule_seconds.total():.1f}")

    print_header("Schedule", "ms a run", "Against C2M", "Arrays held")
    ramp, unblurred = {"blur": {"from": 4, "to": 0}}, {"iterations": 15}
    schedules = {
        "C2M": None,
        "Blur 4, then 2, then none": [{"blur": 4}, {"blur": 2}, {}],
        "Blur and noise in all three phases": [{"blur": b, "noise": 0.1} for b in (4, 2, 1)],
        "A ramp of 20 iterations, then 15": [ramp | {"iterations": 20}, unblurred],
        "A ramp of 200, then 15": [ramp | {"iterations": 200}, unblurred],
    }
    measure_schedule_cost(None)  # a warm-up, which loads libraries
    measurements = {name: measure_schedule_cost(schedule) for name, schedule in schedules.items()}
    for name, (seconds, megabytes) in measurements.items():
        ratio = seconds / measurements["C2M"][0]
        print_row(name, f"{1e3 * seconds / 32:.1f}", f"{ratio:.1f}", f"{megabytes:.0f} MB")
