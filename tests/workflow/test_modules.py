"""Tests of the `cells` model and of user-defined torch modules in the workflow."""

import numpy as np
import pandas as pd

import stereodev
from stereodev.learning import draw_items
from stereodev.results import load_network
from tests.workflow.harness import RUNS_TARGET, Project

TRAINING = {"iterations": [1, 1, 1], "autograd": {"steps": 3}}
PLUGIN_SOURCE = """
import torch
from gains import GAIN

class Net(torch.nn.Module):
    def __init__(self, retina):
        super().__init__()
        self.layer = torch.nn.Linear(retina, 1)

    def forward(self, left, right):
        return GAIN * self.layer(left * right)[:, 0]
"""


def test_cells_model_publishes_tables_figures_and_report(tmp_path):
    config = {"network": {"kind": "cells"}, "training": TRAINING, "parts": ["learning"]}
    config |= {"datasets": ["natural"], "tests": {"blurred": {"blur": 2}}, "seeds_per_job": 2}
    project = Project(tmp_path / "study", **config)
    project.render_figures = True
    assert "The network is not the paper's" in project.run_workflow()
    stored, in_memory = stereodev.load(project.results), project.run_uncached_study()
    for name in ("runs", "tests", "probes"):
        pd.testing.assert_frame_equal(stored.table(name), in_memory.table(name), check_exact=True)
    page = project.read_report()
    assert "12 binocular energy cells" in page
    assert "logistic units" not in page


def test_custom_module_is_validated_trained_loaded_and_rerun_after_edit(tmp_path):
    config = {"network": {"kind": "lab.py:Net"}, "training": TRAINING, "seeds_per_job": 2}
    project = Project(tmp_path / "study", models=["ND"], **config)
    (project.directory / "lab.py").write_text(PLUGIN_SOURCE)
    (project.directory / "gains.py").write_text("GAIN = 1")
    targets = (RUNS_TARGET, "results/tables/networks.parquet")
    project.use_fork_server = False  # triton, which `torch.optim` imports, reports leaks at exit
    assert "nanobind" not in project.run_workflow(*targets)
    project.use_fork_server = True

    study = stereodev.load(project.results)  # from another working directory
    left, right, _ = draw_items("solid", study.config.stimuli, 1)["test"]
    for network in (
        study.network("solid", "ND", 1),
        load_network("solid", "ND", 1, project.results),
    ):
        assert np.array_equal(network.predict(left, right), study.networks["test_predictions"][1])

    (project.directory / "gains.py").write_text("GAIN = None")
    output = project.run_workflow(*targets, expect_success=False)
    assert "lab.py:Net raised TypeError" in output
    assert "(lab.py, line 11)" in output
    assert "rule train:" not in output

    (project.directory / "gains.py").write_text("GAIN = 2")
    estimates = study.network("solid", "ND", 1).predict(left, right)  # uses the archived code
    assert np.array_equal(estimates, study.networks["test_predictions"][1])
    project.run_workflow(*targets)
    assert not stereodev.load(project.results).runs["test_rmse"].isin(study.runs["test_rmse"]).any()
