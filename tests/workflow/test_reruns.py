"""Tests that an edit reruns only the affected jobs and gives the tables of an uncached run."""

import os
import shutil
import time

import pytest
import yaml

from stereodev.results import read_about
from tests.workflow.harness import RUNS_TARGET, SMALL_CONFIG, TABLE_TARGETS, Project, wait_until


def create_single_job_counts(*rules):
    """Return a dictionary that maps each of `rules` to a job count of 1."""
    return dict.fromkeys(rules, 1)


VERDICT_JOBS = create_single_job_counts("claims", "effects", "report_page")
COMPARISON_JOBS = (
    create_single_job_counts("comparisons", "learning_claims", "power", "error_figures")
    | VERDICT_JOBS
)
GATHER_JOBS = (
    create_single_job_counts("runs", "tests", "networks", "probes", "anatomy", "network_figures")
    | COMPARISON_JOBS
)
SUMMARY_JOBS = {"probe": 2} | GATHER_JOBS
BASELINE_JOBS = create_single_job_counts("baselines")
FEATURE_JOBS = {"features": 2, "fit_baselines": 2, "train": 4} | BASELINE_JOBS | SUMMARY_JOBS
FEATURE_JOBS |= create_single_job_counts("stimulus_figures")
ENERGY_CELL_JOBS = create_single_job_counts("energy_cells", "populations_summary")
EDITS = {
    "one more seed": (
        {"seeds": 3},
        create_single_job_counts("stimuli", "features", "fit_baselines", "probe")
        | {"train": 2}
        | BASELINE_JOBS
        | GATHER_JOBS,
    ),
    "one more model": ({"models": ["ND", "C2M", "RD"]}, {"train": 2} | SUMMARY_JOBS),
    "one more data set": ({"datasets": ["solid", "noisy"]}, {"stimuli": 2} | FEATURE_JOBS),
    "one seed fewer": ({"seeds": 1}, BASELINE_JOBS | GATHER_JOBS),
    "one model fewer": ({"models": ["C2M"]}, SUMMARY_JOBS),
    "training": ({"training": {"iterations": [3, 2, 3]}}, {"train": 4} | SUMMARY_JOBS),
    "filters": ({"filters": {"temperature": 0.01}}, FEATURE_JOBS),
    "stimuli": (
        {"stimuli": SMALL_CONFIG["stimuli"] | {"label_noise": 0.1}},
        {"stimuli": 2} | FEATURE_JOBS,
    ),
    "a test": (
        {"tests": {"dim": {"contrast": 0.5}}},
        create_single_job_counts("tests") | COMPARISON_JOBS,
    ),
    "a hypothesis": ({"hypotheses": [{"model": "C2M", "matches": "ND"}]}, COMPARISON_JOBS),
    "other blocks": ({"seeds_per_job": 2, "statistics": {"alpha": 0.01}}, COMPARISON_JOBS),
    "statistics": ({"statistics": {"alpha": 0.01}}, COMPARISON_JOBS),
}


@pytest.mark.parametrize("name", EDITS)
def test_config_edit_reruns_only_affected_jobs(project, name):
    edit, expected_jobs = EDITS[name]
    before = project.get_training_mtimes()
    project.update_config(**edit)
    assert project.count_pending_jobs() == expected_jobs
    project.run_workflow(*TABLE_TARGETS)
    assert project.get_training_mtimes().items() >= before.items()
    assert len(project.get_training_mtimes()) == 4 + expected_jobs.get("train", 0)
    # The report was built from the previous config, so the run archives it as stale.
    assert not (project.results / "report.html").exists()
    project.assert_matches_uncached_study()


def test_equivalent_config_reruns_nothing(project):
    config = project.config | {"network": {"init_scale": 0.1}, "statistics": {"alpha": 0.05}}
    text = yaml.safe_dump(config, sort_keys=True).replace("0.001", "1e-3")
    assert "1e-3" in text
    project.write_config(f"# A comment\n{text}")
    assert "Nothing to be done" in project.run_workflow()


def test_schedule_edit_retrains_one_model_and_revert_reuses_cache(project):
    project.update_config(schedules={"A": [["low"]], "B": [["high"]]})
    project.run_workflow(*TABLE_TARGETS)
    original_runs = project.read_table("runs")
    project.update_config(schedules={"B": [["high"]], "A": [["low"], ["medium"]]})
    assert project.count_pending_jobs(*TABLE_TARGETS) == {"train": 2} | create_single_job_counts(
        "runs", "tests", "comparisons"
    )
    project.run_workflow(*TABLE_TARGETS)
    project.assert_matches_uncached_study()

    project.update_config(schedules={"A": [["low"]], "B": [["high"]]})
    assert project.count_pending_jobs(*TABLE_TARGETS) == {}
    project.run_workflow(*TABLE_TARGETS)
    assert project.read_table("runs").equals(original_runs)


def test_target_completes_partially_published_study(project):
    project.update_config(statistics={"alpha": 0.01})
    project.run_workflow("results/tables/sensors.csv")  # archives the stale outputs
    assert not (project.results / "report.html").exists()
    project.run_workflow()
    assert (project.results / "report.html").exists()

    (record,) = project.cache.glob("sensors/*/job.sums")
    record.unlink()
    (project.results / "tables" / "sensors.csv").unlink()
    assert "sensors.csv" in project.rerun_workflow_until_success()
    assert (project.results / "tables" / "sensors.csv").exists()


def test_removing_dataset_reruns_only_summaries(project, completed_project):
    project.update_config(datasets=["noisy", "solid"])
    project.run_workflow(*TABLE_TARGETS)
    project.update_config(datasets=["noisy"])
    assert project.count_pending_jobs(*TABLE_TARGETS) == create_single_job_counts(
        "runs", "tests", "comparisons"
    )
    project.run_workflow(*TABLE_TARGETS)
    assert set(project.read_table("runs")["dataset"]) == {"noisy"}


def test_detector_setting_retrains_no_network(project):
    project.update_config(detector=SMALL_CONFIG["detector"] | {"sigma": 0.8})
    jobs = project.count_pending_jobs()
    assert {"sensors", "theory", *VERDICT_JOBS} <= set(jobs)
    assert set(jobs) & {"stimuli", *FEATURE_JOBS} == set(VERDICT_JOBS)


@pytest.mark.parametrize(
    ("module", "old", "new", "expected_jobs"),
    [
        ("stereodev.transforms.energy", "= 0.5 if", "= 0.4 if", FEATURE_JOBS | ENERGY_CELL_JOBS),
        (
            "stereodev.report.curves",
            '"Iteration"',
            '"Step"',
            create_single_job_counts("network_figures", "report_page"),
        ),
        ("stereodev.transforms.energy", '"""', '# A comment\n"""An edited docstring. ', {}),
    ],
    ids=["computation", "figure label", "comment and docstring"],
)
def test_code_edit_reruns_only_affected_jobs(
    project, completed_project, tmp_path, module, old, new, expected_jobs
):
    package = project.copy_checkout(tmp_path / "checkout")
    source = package.parent.joinpath(*module.split(".")).with_suffix(".py")
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new, 1))

    assert project.count_pending_jobs() == expected_jobs
    if "train" in expected_jobs:
        project.run_workflow(*TABLE_TARGETS)
        assert not project.read_table("runs").equals(completed_project.read_table("runs"))
        uncached = Project(tmp_path / "uncached")
        uncached.launcher, uncached.environment = project.launcher, project.environment
        uncached.run_workflow(*TABLE_TARGETS)
        project.assert_same_tables(uncached)


def test_generator_reruns_when_its_import_changes(project):
    plugin, helper = project.directory / "lab.py", project.directory / "helper.py"
    plugin.write_text(
        "import helper\ndef dots(rng, d, n): return helper.K * rng.random((2, len(d), n))"
    )
    helper.write_text("K = 1")
    project.update_config(generators={"dots": "lab.py:dots"}, datasets=["solid", "dots"])
    project.run_workflow(*TABLE_TARGETS)
    before = project.read_table("runs")
    plugin.write_text(f"# A comment\n{plugin.read_text()}")
    assert project.count_pending_jobs(*TABLE_TARGETS) == {}
    helper.write_text("K = 2")
    assert project.count_pending_jobs(*TABLE_TARGETS)["train"] == 4
    project.run_workflow(*TABLE_TARGETS)
    changed = project.read_table("runs")["test_rmse"] != before["test_rmse"]
    assert changed.equals(before["dataset"] == "dots")

    helper.write_text("K = None")
    project.update_config(datasets=["noisy", "dots"])
    assert "lab.py:dots raised TypeError" in project.run_workflow(
        *TABLE_TARGETS, expect_success=False
    )
    assert not list(project.cache.glob("stimuli/*/noisy-*/*.parquet"))


def test_force_options_rerun_jobs_upstream_of_cached_summaries(project):
    assert project.count_pending_jobs(*TABLE_TARGETS, "--forceall")["train"] == 4
    assert project.count_pending_jobs(*TABLE_TARGETS, "--forcerun", "features")["train"] == 4


def test_repeated_run_without_profile_executes_no_job(tmp_path):
    """Check that a repeated run executes no job under Snakemake's default rerun triggers.

    The runs omit the workflow profile, as a workflow that imports stereodev as a module does.
    """
    project = Project(tmp_path / "study", seeds=1, models=["ND"], datasets=["natural"])
    arguments = [RUNS_TARGET, "--workflow-profile", "none", "--force-use-threads"]
    project.run_workflow(*arguments)
    assert "Nothing to be done" in project.run_workflow(*arguments)
    project.update_config(statistics={"alpha": 0.01}, seeds=2)
    project.run_workflow(*arguments)
    assert "Nothing to be done" in project.run_workflow(*arguments)


def test_deleted_training_output_is_rebuilt_on_demand(project):
    deleted, *_ = sorted(project.get_training_mtimes())
    deleted.unlink()
    assert project.count_pending_jobs() == {}
    project.update_config(models=["C2M", "ND"])
    assert project.count_pending_jobs(*TABLE_TARGETS) == create_single_job_counts(
        "train", "runs", "tests", "comparisons"
    )
    project.run_workflow(*TABLE_TARGETS)
    project.assert_matches_uncached_study()


def test_lost_metadata_and_mtimes_leave_no_stale_table(project, completed_project):
    def reset_metadata():
        shutil.rmtree(project.directory / ".snakemake")
        for path in project.results.rglob("*"):
            os.utime(path, (1e9, 1e9))

    reset_metadata()
    project.update_config(network={"init_scale": 0.2})
    project.run_workflow(*TABLE_TARGETS)
    assert not project.read_table("runs").equals(completed_project.read_table("runs"))
    reset_metadata()
    project.update_config(network={})
    project.run_workflow(*TABLE_TARGETS)
    project.assert_same_tables(completed_project)


@pytest.mark.parametrize("target", [RUNS_TARGET, "learning"])
def test_future_mtimes_leave_no_stale_table(project, target):
    future = time.time() + 3600
    for path in project.results.rglob("*"):
        os.utime(path, (future, future))
    project.update_config(seeds=3)
    # Ignore the exit status, since Snakemake fails a job whose input is newer than its output.
    project.start_workflow(target).wait()
    table = project.results / "tables" / "runs.parquet"
    assert not table.exists() or project.read_table("runs")["seed"].max() == 2


def test_run_without_jobs_archives_stale_outputs(project):
    project.update_config(seeds=3)
    project.run_workflow("--dry-run")
    assert (project.results / "report.html").exists()
    assert project.count_pending_jobs("results/tables/detection.csv") == {}
    assert "Archived, since seeds changed" in project.run_workflow("results/tables/detection.csv")
    remaining = {
        path.stem for path in [*project.results.glob("*.*"), *project.results.glob("*/*.p*")]
    }
    assert {"detection", "stimuli"} <= remaining
    assert not {"runs", "claims", "rmse", "report", "verdicts"} & remaining


def test_missing_cache_archives_only_stale_outputs(project):
    shutil.rmtree(project.cache)
    project.update_config(statistics={"alpha": 0.01})
    project.run_workflow("results/tables/sensors.csv")
    assert (project.results / "tables" / "runs.csv").exists()
    assert not (project.results / "tables" / "comparisons.csv").exists()


def test_job_processes_use_config_snapshot_without_profile(completed_project, tmp_path):
    """Check that editing the config file during a run doesn't affect the run's jobs.

    Without the profile, each job parses the rules in a new process, as it does on a cluster.
    """
    project = Project(tmp_path / "study", seeds=1, models=["ND"])
    project.run_workflow(RUNS_TARGET, "--until", "train")  # avoids three slow job processes
    process = project.start_workflow(RUNS_TARGET, "--workflow-profile", "none")
    wait_until(lambda: process.poll() is not None or "Job stats" in process.log.read_text())
    project.update_config(filters={"temperature": 0.5})
    assert not list(project.cache.glob("runs/*/runs.parquet"))
    project.wait_for_exit(process)
    settings = read_about(project.results / "tables" / "runs.parquet")["settings"]
    assert settings["filters"]["temperature"] == 0.001
    assert project.read_table("runs").equals(completed_project.read_table("runs").head(1))
    assert project.count_pending_jobs(RUNS_TARGET) == create_single_job_counts(
        "features", "train", "runs"
    )


def test_clean_lists_then_removes_only_unused_files(project):
    def list_cached_files():
        # Snakemake leaves an empty log for each published name.
        return {path for path in project.cache.rglob("*") if path.is_file() and path.stat().st_size}

    assert "doesn't use 0 cached files" in project.run_command("clean")
    used_files = list_cached_files()
    project.update_config(seeds=3, models=["ND", "RD"])
    project.run_workflow(*TABLE_TARGETS)
    project.update_config(seeds=2, models=["ND", "C2M"])
    project.run_workflow()
    all_files = list_cached_files()
    assert f"doesn't use {len(all_files - used_files)} cached files" in project.run_command("clean")
    assert list_cached_files() == all_files
    project.run_command("clean", "--remove")
    assert list_cached_files() == used_files
    assert "Nothing to be done" in project.run_workflow()
