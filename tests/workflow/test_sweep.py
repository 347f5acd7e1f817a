"""Tests of the `robustness` target."""

import json

import pandas as pd
import pytest

from stereodev.experiments.learning.experiment import run_seeds
from stereodev.experiments.validation.validator import override_config, validate_config
from tests.workflow.harness import list_artifacts


def test_robustness_target_publishes_results_and_updates_after_edits(project):
    factors = {"filters.temperature": [0.001, 0.25], "training.iterations": [[2, 2, 3], [4, 4, 6]]}
    project.update_config(sweep={"seeds": 2, "factors": factors})
    claims = project.read_table("claims")
    output = project.run_workflow("robustness")
    assert project.read_table("claims").equals(claims)
    assert output.index("The sweep has 4 settings and 36 runs") < output.index("jobs done")
    for name in list_artifacts("robustness"):
        assert (project.results / name).stat().st_size

    # The row at the study's settings equals the study's comparison.
    sweep, comparisons = project.read_table("robustness"), project.read_table("comparisons")
    assert list(sweep.columns[: 2 + comparisons.shape[1]]) == [*factors, *comparisons.columns]
    is_study_setting = (sweep["filters.temperature"] == 0.001) & (
        sweep["training.iterations"] == "[2, 2, 3]"
    )
    pd.testing.assert_frame_equal(
        sweep.loc[is_study_setting, comparisons.columns], comparisons, check_exact=True
    )
    assert sweep["difference"].nunique() == 4

    # Confirmation ran the chosen setting on held-out seeds.
    (row,) = project.read_table("confirmation").query("chosen_for == claim").to_dict("records")
    changes = {factor: row[factor] for factor in factors}
    changes["training.iterations"] = json.loads(changes["training.iterations"])
    held_out_runs = run_seeds(
        override_config(validate_config(project.config), changes), [1_000_000, 1_000_001]
    )
    errors = held_out_runs.groupby("model")["test_rmse"].mean()
    assert row["difference"] == pytest.approx(errors["C2M"] - errors["ND"], abs=1e-5)

    report = project.results / "report.html"
    assert "figure-specification_beats_nd" in report.read_text()
    assert "tested in 1 of its 6 comparisons" in output
    assert "“Random stages gain nothing” was not tested" in report.read_text()
    assert "Nothing to be done" in project.run_workflow()

    (favourable,) = project.cache.glob("sweep_summary/*/favourable.json")
    original_text = favourable.read_text()
    favourable.write_text("")
    project.rerun_workflow_until_success("robustness", "--forcerun", "confirmation")
    assert favourable.read_text() == original_text

    # A new value runs only its own combinations, and the report no longer shows the old sweep.
    project.update_config(
        sweep={"seeds": 2, "factors": factors | {"filters.temperature": [0.001, 0.25, 1]}}
    )
    jobs = project.count_pending_jobs("robustness")
    assert jobs["trial"] == 2
    assert "train" not in jobs
    project.run_workflow()
    assert "figure-specification_beats_nd" not in report.read_text()
    assert not (project.results / "tables" / "robustness.csv").exists()

    # Reverting the config restores the report section and its tables.
    project.update_config(sweep={"seeds": 2, "factors": factors})
    project.run_workflow()
    assert "figure-specification_beats_nd" in report.read_text()
    assert project.read_table("robustness").equals(sweep)
    assert "Nothing to be done" in project.run_workflow("robustness")
