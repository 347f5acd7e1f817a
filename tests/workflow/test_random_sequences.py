"""Tests that random sequences of edits and faults leave no stale output and lose no file."""

import json
import random
import shutil
import time

import pandas as pd

import stereodev
from tests.workflow.harness import (
    RUN_TIMEOUT,
    RUNS_TARGET,
    SENSORS_TARGET,
    TABLE_TARGETS,
    corrupt_file,
    read_file_contents,
    wait_until,
)

EDITS = [{"seeds": 2}, {"seeds": 3}, {"models": ["ND", "C2M"]}, {"models": ["C2M", "RD", "ND"]}]
EDITS += [{"statistics": {"alpha": 0.01}}, {"network": {"init_scale": 0.2}}, {"network": {}}]
TARGETS = [
    TABLE_TARGETS,
    TABLE_TARGETS[:1],
    (SENSORS_TARGET,),
    ("results/tables/power.csv",),
    ("learning",),
]


PLUGIN_TEMPLATE = """
import json
from pathlib import Path

def dots(rng, disparity, retina):
    contrast = {gain} * json.loads(Path("params.json").read_text())["contrast"]
    return contrast * rng.random((2, len(disparity), retina))
"""


def test_random_fault_sequence_leaves_no_stale_or_lost_output(project):
    rng, results = random.Random(0), project.results
    protected_contents = {(results / "tables" / "networks.parquet").read_bytes()}
    plugin, data_file = project.directory / "lab.py", project.directory / "params.json"

    def edit_plugin():
        plugin.write_text(PLUGIN_TEMPLATE.format(gain=rng.uniform(0.5, 1)))

    def edit_data_file():
        data_file.write_text(json.dumps({"contrast": rng.uniform(0.5, 1)}))

    def edit_file_during_run(edit, path):
        """Call `edit` once a run has written new stimuli, and restore `path` after the run."""
        edit()  # invalidates the cached stimuli
        original, old_stimuli = path.read_bytes(), set(project.cache.glob("stimuli/*/*/*.parquet"))
        process = project.start_workflow(*TABLE_TARGETS)
        wait_until(
            lambda: (
                process.poll() is not None
                or set(project.cache.glob("stimuli/*/dots-*/*.parquet")) - old_stimuli
            )
        )
        edit()
        process.wait(timeout=RUN_TIMEOUT)
        path.write_bytes(original)

    def kill_run():
        process = project.start_workflow(*TABLE_TARGETS)
        wait_until(
            lambda: process.poll() is not None or list(project.directory.glob(".snakemake/locks/*"))
        )
        time.sleep(0.2 * rng.random())
        process.kill()
        process.wait()
        # Remove the locks, as --unlock does.
        shutil.rmtree(project.directory / ".snakemake" / "locks", ignore_errors=True)

    def corrupt_cache():
        corrupt_file(rng.choice(sorted(project.cache.glob("[cfrt]*/**/*.parquet"))))

    def modify_output():
        path = rng.choice(sorted(results.glob("tables/*.csv")))
        path.write_text(f"{path.read_text()}my note {rng.random()}\n")
        protected_contents.add(path.read_bytes())

    faults = [kill_run, corrupt_cache, modify_output, edit_plugin, edit_data_file]
    faults += [
        lambda: project.run_command("clean", "--remove"),
        lambda: edit_file_during_run(edit_plugin, plugin),
        lambda: edit_file_during_run(edit_data_file, data_file),
    ]
    edit_plugin()
    edit_data_file()
    project.update_config(
        generators={"dots": "lab.py:dots"}, datasets=["dots"], plugin_files=["params.json"]
    )
    for inject_fault in rng.sample(faults, len(faults)):
        project.update_config(**rng.choice(EDITS))
        inject_fault()
        project.rerun_workflow_until_success(*rng.choice(TARGETS), RUNS_TARGET)
        expected = project.run_uncached_study()
        published = stereodev.load(results)
        for name in set(published.tables) & {"runs", "tests", "comparisons", "power"}:
            pd.testing.assert_frame_equal(published.table(name), expected.table(name))
        uncached_contents = [
            content
            for path, content in read_file_contents(results).items()
            if project.cache not in path.parents
        ]
        assert protected_contents <= set(uncached_contents)
        protected_contents |= {path.read_bytes() for path in results.glob("tables/runs.*")}
