"""Tests of the default target's artifacts, their reproducibility, and input validation."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import stereodev
from stereodev.arrays import to_arrow_table
from stereodev.config.stimuli import StimulusSettings
from stereodev.learning import draw_items
from stereodev.results import load_network, read_about
from tests.workflow.harness import SMALL_CONFIG, Project, list_artifacts

PUBLIC_COLUMNS = {
    "runs": "dataset model seed train_rmse test_rmse",
    "comparisons": "dataset model baseline n difference ci_low ci_high t p p_holm p_unpaired "
    "effect_size",
    "claims": "claim paper verdict evidence",
    "detection": "bits n log_error chernoff method",
    "baselines": "dataset baseline seed test_rmse",
}
OVERSIZED_SWEEP = {"seeds": 999, "seeds_per_job": 1, "factors": {"network.units": [*range(1, 300)]}}


def test_default_target_publishes_all_artifacts_and_prints_verdicts(completed_project):
    for name in list_artifacts("learning", "detection", "populations", "summary"):
        assert (completed_project.results / name).stat().st_size
    for name, columns in PUBLIC_COLUMNS.items():
        path = completed_project.results / "tables" / f"{name}.csv"
        assert set(columns.split()) <= set(completed_project.read_table(name).columns)
        assert pd.read_csv(path).shape == completed_project.read_table(name).shape
    output = (completed_project.directory / "output.txt").read_text()
    for claim in completed_project.read_table("claims").itertuples():
        assert (
            f"{claim.verdict:<13} {claim.claim}"
            in (completed_project.results / "verdicts.txt").read_text()
        )
        assert (claim.claim if pd.isna(claim.hypothesis) else claim.hypothesis) in output
    assert "report.html" in output
    assert re.search(r"^(\d+) of \1 jobs done$", output, re.M)
    assert "jobid" not in output
    (log,) = completed_project.directory.glob(".snakemake/log/*")
    assert "Finished jobid" in log.read_text()
    metadata = read_about(completed_project.results / "tables" / "runs.parquet")
    assert metadata["settings"]["training"]["iterations"] == [2, 2, 3]


def test_python_api_and_workflow_give_identical_tables(tmp_path):
    amblyopia_schedule = [
        {"iterations": 3, "right": {"blur": {"from": 2, "to": 0}, "noise": 0.1}},
        {"iterations": 4},
    ]
    project = Project(
        tmp_path / "study",
        seeds=12,
        seeds_per_job=5,
        datasets=["natural", "pink"],
        models=["RD", "ND"],
        schedules={"lazy": amblyopia_schedule},
        tests={"noisy": {"noise": 0.1, "bands": ["low"]}},
        hypotheses=[{"model": "lazy", "matches": "ND", "test": "noisy"}],
    )
    assert "Your hypotheses: " in project.run_workflow("learning", cores=2)
    in_memory, stored = project.run_uncached_study(), stereodev.load(project.results)
    assert sorted(in_memory.tables) == sorted(stored.tables)
    for name in in_memory.tables:
        assert to_arrow_table(in_memory.table(name)).equals(to_arrow_table(stored.table(name))) or (
            in_memory.table(name).equals(stored.table(name))
        ), name
    assert stored.config == in_memory.config.model_copy(
        update={"parts": ("learning",), "seeds_per_job": None}
    )
    page = project.read_report()
    assert "lazy matches ND" in page
    assert "Chernoff" not in page


def test_worker_memory_growth_causes_no_leak_warning(completed_project):
    """Check that the output of the default run contains no memory leak warning from loky.

    Importing the libraries increases a worker's memory by more than loky's default leak threshold.
    """
    assert "leak" not in (completed_project.directory / "output.txt").read_text()


def test_stored_network_reproduces_stored_rmse(completed_project):
    left, right, disparity = draw_items("solid", StimulusSettings(**SMALL_CONFIG["stimuli"]), 1)[
        "test"
    ]
    estimates = load_network("solid", "C2M", 1, completed_project.results).predict(left, right)
    stored = (
        completed_project.read_table("runs")
        .set_index(["model", "seed"])
        .loc[("C2M", 1), "test_rmse"]
    )
    assert np.sqrt(np.mean((estimates - disparity) ** 2)) == pytest.approx(stored, rel=1e-4)
    with pytest.raises(KeyError, match="no run of F2M"):
        load_network("solid", "F2M", 1, completed_project.results)


def test_seed_result_is_independent_of_cores_blocks_and_other_runs(tmp_path):
    common = {"stimuli": {}, "training": {}}
    small = Project(tmp_path / "a", seeds=3, models=["ND", "RD"], **common)
    large = Project(
        tmp_path / "b",
        seeds=19,
        seeds_per_job=17,
        datasets=["planar", "solid"],
        models=["F2M", "RD", "ND"],
        **common,
    )
    small.run_workflow("results/tables/networks.parquet")
    large.run_workflow("results/tables/networks.parquet", cores=8)
    expected, actual = (
        project.read_table("networks").set_index(["dataset", "model", "seed"])
        for project in (small, large)
    )
    assert len(expected) == 6
    for column in expected:
        for key, value in expected[column].items():
            np.testing.assert_equal(
                np.array(value).tolist(), np.array(actual[column][key]).tolist()
            )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "filters={temprature: 1}"], "filters: unknown key 'temprature'"),
        (["--config", "seeds=-1"], "seeds: should be greater"),
        (["robustness", "--config", f"sweep={OVERSIZED_SWEEP}"], "exceed the limit"),
        (["robustness", "--config", "sweep={factors: {network.units: [0]}}"], "network.units"),
        pytest.param(
            ["--config", "training={device: cuda}"],
            "training.device: torch finds no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_invalid_input_starts_no_job(tmp_path, arguments, message):
    project = Project(tmp_path / "study")
    output = project.run_workflow(*arguments, expect_success=False)
    assert message in output.splitlines()[-1] or message in output.splitlines()[-2]
    assert "Traceback" not in output
    assert not list(project.directory.rglob("*.parquet"))


def test_diverged_runs_are_reported_in_all_outputs(project):
    project.update_config(training={"optimiser": "momentum", "learning_rate": 1e6})
    project.render_figures = True
    assert "4 runs diverged" in project.run_workflow()
    runs = project.read_table("runs")
    assert runs["diverged"].all()
    assert runs["test_rmse"].isna().all()
    assert "4 of 4 runs diverged" in project.read_report()
