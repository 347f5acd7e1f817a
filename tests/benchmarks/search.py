"""Benchmark the search's speed, its scaling with `search.settings` and its false positive rate.

The search's time is the CPU time of all its processes, from start-up to the finished report.
SciPy's time covers only training, on a sample of the same trials. SciPy uses the conjugate gradient
method even for trials that specify `momentum`.
"""

import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, sleep

import pandas as pd
import psutil

from stereodev.experiments.search.trials import SearchContext
from stereodev.experiments.validation.validator import validate_config
from stereodev.transforms.schedules import resolve_schedules
from tests.benchmarks.measuring import configure_project, print_header, print_row
from tests.experiments.search.helpers import (
    CUSTOM_CONFIG,
    make_search,
    run_full_search,
    train_null_pair,
)
from tests.reference import load_encoded_splits, train_reference_network
from tests.workflow.harness import Project

CORES, SCIPY_SAMPLE_SIZE, NULL_SEARCH_COUNT = 2, 300, 400
SMALL_STUDY = {"datasets": ["solid"], "models": ["ND", "C2M"]}
SMALL_SEARCH = {"rounds": 0, "space": {"network.init_scale": {"from": 0.01, "to": 1, "log": True}}}


def monitor_process(process):
    """Return the total CPU seconds of `process` and its descendants, and the largest RSS in MB.

    The values are polled, because `getrusage` omits worker processes that have not been reaped.
    """
    seconds, peak = {}, 0
    while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.NoSuchProcess):
            for member in (process, *process.children(recursive=True)):
                seconds[member.pid] = sum(member.cpu_times()[:2])
                peak = max(peak, member.memory_info().rss / 1e6)
        sleep(0.25)
    return sum(seconds.values()), peak


def read_trained_runs(cache):
    """Return one row per trial, data set and model from the trial tables in `cache`."""
    trials = pd.concat(map(pd.read_parquet, cache.glob("search_*/**/[mr]*_trials.parquet")))
    names = trials["claim_id"].str.split("/")
    sides = [trials.assign(dataset=names.str[1], model=names.str[side]) for side in (2, 3)]
    return pd.concat(sides).drop_duplicates(["trial", "dataset", "model"]).sort_values("trial")


def measure_scipy_seconds(runs):
    search, seconds = SearchContext(validate_config({})), 0
    for seed, run in enumerate(runs.sample(SCIPY_SAMPLE_SIZE, random_state=0).itertuples()):
        config = search.build_config(json.loads(run.setting))
        splits, start = load_encoded_splits(config, run.dataset, seed), process_time()
        train_reference_network(splits, resolve_schedules(config)[run.model], config.network, seed)
        seconds += process_time() - start
    return seconds / SCIPY_SAMPLE_SIZE


def benchmark_search(name, **config):
    with TemporaryDirectory() as directory:
        project, start = (
            configure_project(Project(Path(directory, "search")), **config),
            perf_counter(),
        )
        process = project.start_workflow("search", cores=CORES)
        cpu, peak = monitor_process(psutil.Process(process.pid))
        project.wait_for_exit(process)
        wall, runs = perf_counter() - start, read_trained_runs(project.cache)
        held_out_count = len(project.read_table("search_runs"))
        disk = sum(path.stat().st_size for path in project.directory.glob("**/*")) / 1e6
    # Runs of successive halving and simplification are not counted.
    run_count = (runs["n"] + runs["diverged"]).sum() + held_out_count
    print_row(
        name, f"{run_count:,}", f"{wall:.0f}", f"{cpu:.0f}", f"{peak:.0f} MB", f"{disk:.0f} MB"
    )
    return runs, cpu / run_count


def count_false_confirmations():
    """Return the numbers of selected and confirmed candidates when ND is compared with itself."""
    config = CUSTOM_CONFIG | {"datasets": ["planar"], "training": {"iterations": [6]}}
    config["stimuli"] = {"train_items": 32, "test_items": 32}
    config["filters"] = {"locations": 14}
    search = SMALL_SEARCH | {"settings": 4, "seeds": 2, "rounds": 1, "trials": 2}
    confirmations = [
        run_full_search(
            make_search(train_null_pair, config, seed=seed, confirmation_seeds=12, **search)
        )
        for seed in range(NULL_SEARCH_COUNT)
    ]
    return sum(map(len, confirmations)), sum(table["confirmed"].sum() for table in confirmations)


def main():
    print_header("Search", "Runs", "Seconds", "CPU seconds", "Largest process", "Disk")
    runs, seconds_per_run = benchmark_search("default")
    for settings in (128, 1280):
        benchmark_search(
            f"small, {settings:,} settings",
            **SMALL_STUDY,
            search=SMALL_SEARCH | {"settings": settings},
        )
    scipy_seconds = measure_scipy_seconds(runs)
    print(
        f"\nA run takes {1e3 * seconds_per_run:.1f} ms, and SciPy {1e3 * scipy_seconds:.1f}: "
        f"{scipy_seconds / seconds_per_run:.1f} times."
    )
    print(
        "Of {} candidates under the null, {} were confirmed.".format(*count_false_confirmations())
    )
