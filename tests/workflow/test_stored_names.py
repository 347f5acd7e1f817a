"""Tests that a stored study loads even if the current validation rejects one of its model names."""

import zipfile

import stereodev
from stereodev.results import read_networks
from tests.workflow.harness import Project, append_text

REJECTED_NAMES = "stereodev.experiments.validation.loading.MISSING_VALUE_STRINGS"


def test_stored_model_named_na_loads_but_does_not_rerun(tmp_path):
    config = {"parts": ["learning"], "models": ["ND"], "schedules": {"NA": [{}]}}
    old_release = Project(tmp_path / "study", **config)
    # Simulate a release without the check.
    append_text(
        old_release.copy_checkout(tmp_path / "checkout") / "__init__.py",
        f"import pkgutil\npkgutil.resolve_name({REJECTED_NAMES!r}).clear()\n",
    )
    old_release.run_workflow()

    project = Project(old_release.directory, **config)
    assert "pandas would read the name 'NA'" in project.run_workflow(expect_success=False)
    study = stereodev.load(project.results)
    assert set(study.runs["model"]) == {"ND", "NA"}
    assert study.network("solid", "NA").model == "NA"
    networks = read_networks(project.results / "tables" / "networks.parquet")
    assert {network.model for network in networks} == {"ND", "NA"}
    project.run_command("compare", "results", "results")
    project.run_command("export", "--output", "study.zip")
    with zipfile.ZipFile(project.directory / "study.zip") as archive:
        assert b",NA," in archive.read("tables/runs.csv")
