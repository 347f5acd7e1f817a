"""Tests that a forced rerun with changed results invalidates the other cached seed blocks."""

import re

import stereodev
from tests.workflow.harness import Project

RUNS_TARGET = "results/tables/runs.csv"
# The environment variable simulates a library upgrade: it changes results but no cache key.
STEP_PATCH = """
import os

execute_unpatched_job = execute_job


def execute_job(job):
    stimuli = job.config.stimuli.model_copy(update={"label_noise": float(os.environ["NOISE"])})
    job.config = job.config.model_copy(update={"stimuli": stimuli})
    execute_unpatched_job(job)
"""


def test_forced_rerun_invalidates_unrequested_seeds_datasets_and_models(tmp_path):
    full_config = {"seeds": 3, "datasets": ["solid", "noisy"], "models": ["ND", "C2M"]}
    project = Project(tmp_path / "study", **full_config)
    package = project.copy_checkout(tmp_path / "checkout")
    with (package / "pipeline" / "steps" / "stimuli.py").open("a") as step_file:
        step_file.write(STEP_PATCH)
    project.environment["NOISE"] = "0.1"
    project.run_workflow(RUNS_TARGET)
    original_runs = project.read_table("runs")

    project.update_config(seeds=2, datasets=["solid"], models=["ND"])
    project.environment["NOISE"] = "0.3"
    output = project.run_workflow(RUNS_TARGET, "--forcerun", "stimuli", cores=2)
    archive = project.results.parent / re.search(r"results/earlier/\S+", output)[0]
    assert stereodev.load(archive).runs.equals(original_runs)
    recomputed_blocks = project.get_training_mtimes()

    project.update_config(**full_config)
    project.run_workflow(RUNS_TARGET)
    runs = project.read_table("runs")
    assert len(runs) == len(original_runs) == 12
    assert runs.loc[runs["test_rmse"] == original_runs["test_rmse"], "seed"].tolist() == []
    assert len(recomputed_blocks) == 2
    assert project.get_training_mtimes().items() >= recomputed_blocks.items()
