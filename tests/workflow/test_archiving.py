"""Tests that runs, edits and `stereodev clean` neither lose files nor leave stale outputs."""

import os
import re
import shutil
import zipfile

import pandas as pd
import pytest

import stereodev
from stereodev.errors import InputError
from stereodev.results import load_network
from tests.workflow.harness import (
    ROOT,
    SENSORS_TARGET,
    SMALL_CONFIG,
    SNAKEMAKE,
    TABLE_TARGETS,
    Project,
    append_text,
    corrupt_file,
    read_file_contents,
    wait_until,
)

SWEEP = {"seeds": 2, "factors": {"filters.temperature": [0.001, 0.25]}}


def find_archive(project, output):
    """Return the archive directory that the terminal output of a run reports."""
    return project.directory / re.search(r"That study is now (\S+)", output)[1]


def test_edited_outputs_and_custom_files_are_preserved(project, completed_project):
    runs, results = project.results / "tables" / "runs.csv", project.results
    pd.read_csv(runs).assign(mine=1).to_csv(runs)
    (train_directory,) = project.cache.glob("train/*/*/ND-*")
    custom_files = [
        results / "figures" / "factors.png",
        project.cache / "notes.txt",
        train_directory / "notes.txt",
    ]
    for path in custom_files:
        path.write_text("mine")

    output = project.run_workflow("detection")
    assert "since tables/runs.csv changed" in output
    archive = find_archive(project, output)
    assert "mine" in pd.read_csv(archive / "edited" / "tables" / "runs.csv")
    assert stereodev.load(archive).runs.equals(completed_project.read_table("runs"))
    assert runs.read_bytes() == (completed_project.results / "tables" / "runs.csv").read_bytes()
    project.update_config(network={"init_scale": 0.2})
    project.run_workflow(SENSORS_TARGET)
    assert "Removed" in project.run_command("clean", "--remove")
    assert [path.read_text() for path in custom_files] == ["mine"] * 3
    assert list(train_directory.iterdir()) == [custom_files[2]]


def test_archived_sweep_loads_after_upgrade_and_clean(project, tmp_path):
    project.update_config(sweep=SWEEP)
    (project.results / "figures" / "factors.png").write_text("mine")
    project.run_workflow("robustness")
    (archived,) = project.results.glob("earlier/*/edited/figures/factors.png")
    assert archived.read_text() == "mine"
    before = stereodev.load(project.results)
    assert before.claims["claim"].is_unique

    append_text(project.copy_checkout(tmp_path / "checkout") / "errors.py", "UPGRADED = True\n")
    output = project.run_workflow(SENSORS_TARGET)
    archive = re.search(r"since code or data changed\. That study is now (\S+)", output)[1]
    project.run_command("clean", "--remove")
    assert not (project.results / "tables" / "robustness.csv").exists()
    assert re.search(
        rf"{archive}\n.*2 seeds of ND, C2M on solid.*the sweep", project.run_command("list")
    )
    earlier = stereodev.load(project.directory / archive)
    assert (earlier.tables, earlier.config) == (before.tables, before.config)
    pd.testing.assert_frame_equal(earlier.robustness, before.robustness)
    assert load_network("solid", "C2M", 1, project.directory / archive).seed == 1


def test_clean_keeps_cache_of_published_results(project):
    (project.directory / "more.yaml").write_text("seeds: 3\nnetwork: {init_scale: 0.2}")
    project.run_workflow(*TABLE_TARGETS, "--configfile", "more.yaml")
    training_mtimes = project.get_training_mtimes()
    # This schedule is invalid at the sweep's default iterations, which must not stop `clean`.
    project.update_config(schedules={"long": [["low"]] * 50}, training={"iterations": [50]})
    assert "Removed" in project.run_command("clean", "--remove")
    assert len(training_mtimes) - len(project.get_training_mtimes()) == 4
    project.update_config(schedules={}, training=SMALL_CONFIG["training"])
    assert project.count_pending_jobs(*TABLE_TARGETS, "--configfile", "more.yaml") == {}
    assert len(project.get_training_mtimes()) == 6


def test_edited_config_is_ignored_and_corrupted_figure_is_rejected(project):
    published_config = project.results / "config.yaml"
    published_config.write_text(
        published_config.read_text().replace("temperature: 0.001", "temperature: 0.25")
    )
    assert stereodev.load(project.results).config.filters.temperature == 0.001
    corrupt_file(next(project.cache.glob("error_figures/*/rmse.png")))
    output = project.run_workflow("--report", "report.zip", expect_success=False)
    assert re.search(r"Corrupted.*rmse\.png", output)
    assert not zipfile.is_zipfile(project.directory / "report.zip")


def test_corrupted_cache_files_are_reported_and_rebuilt(project, completed_project):
    def find_cached_file(pattern):
        (path,) = project.cache.glob(pattern)
        return path

    find_cached_file("runs/*/runs.csv").write_text("dataset,model\nsolid,ND\n")
    corrupt_file(find_cached_file("runs/*/runs.parquet"))
    corrupt_file(find_cached_file("train/**/C2M-*/runs-0-0.parquet"))
    find_cached_file("features/**/job-0-0.sums").write_text("")
    project.update_config(statistics={"alpha": 0.01})
    reported = project.rerun_workflow_until_success(*TABLE_TARGETS)
    assert "runs-0-0.parquet" in reported
    assert "features-0-0.parquet" in reported
    assert project.read_table("comparisons")["p"].equals(
        completed_project.read_table("comparisons")["p"]
    )
    for path in ("tables/runs.csv", "tables/runs.parquet"):
        assert (project.results / path).read_bytes() == (
            completed_project.results / path
        ).read_bytes()

    corrupt_file(project.results / "tables" / "runs.parquet")
    with pytest.raises(InputError, match=r"runs\.parquet is corrupted"):
        stereodev.load(project.results)


def test_stale_table_is_archived_after_killed_run_is_unlocked(project):
    project.update_config(sweep=SWEEP | {"seeds": 60})
    process = project.start_workflow("robustness")
    wait_until(lambda: list(project.cache.glob("trial/**/job-*.log")))
    process.kill()
    process.wait()
    project.update_config(seeds=3)
    stale_table = project.results / "tables" / "runs.csv"
    # The two runs write different tables, but both publish files, so the lock blocks the second.
    assert "--unlock" in project.run_workflow(SENSORS_TARGET, expect_success=False)
    assert stale_table.exists()
    project.run_workflow("--unlock")
    project.run_workflow(SENSORS_TARGET)
    assert not stale_table.exists()


def test_delete_all_output_keeps_published_study(project, completed_project):
    project.run_workflow("--delete-all-output")
    assert not project.get_training_mtimes()
    assert stereodev.load(project.results).runs.equals(completed_project.read_table("runs"))


def test_forced_run_archives_tables_and_invalidates_summaries(project, tmp_path):
    # Changing GAIN simulates a library upgrade, which changes results but no cache key.
    (project.directory / "lab.py").write_text(
        "import os\n"
        "def dots(rng, d, n): return float(os.environ['GAIN']) * rng.random((2, len(d), n))"
    )
    project.update_config(generators={"dots": "lab.py:dots"}, datasets=["dots"])
    targets = (*TABLE_TARGETS, "results/tables/power.csv")
    project.environment["GAIN"] = "1"
    for seeds in (2, 3):
        project.update_config(seeds=seeds)
        project.run_workflow(*targets)
    replaced_runs = project.read_table("runs")

    project.environment["GAIN"] = "0.5"
    archive = find_archive(project, project.run_workflow(*TABLE_TARGETS, "--forcerun", "stimuli"))
    forced_runs = project.read_table("runs")
    assert stereodev.load(archive).runs.equals(replaced_runs)
    assert not forced_runs["test_rmse"].isin(replaced_runs["test_rmse"]).any()
    assert not (project.results / "tables" / "power.csv").exists()

    project.update_config(seeds=2)
    reset_project = project.create_copy(tmp_path / "reset_mtimes")
    reset_project.environment = project.environment
    for path in reset_project.results.rglob("*"):
        os.utime(path, (1e9, 1e9))
    project.run_workflow(SENSORS_TARGET)
    assert not (project.results / "tables" / "runs.csv").exists()
    project.run_workflow(*targets)
    assert not reset_project.rerun_workflow_until_success(*targets)
    for study in (project, reset_project):
        assert study.read_table("runs").equals(forced_runs.query("seed < 2").reset_index(drop=True))
    project.assert_same_tables(reset_project, ["comparisons", "power"])


def test_study_name_appears_in_list_archive_and_report(project):
    project.update_config(name="pilot <1>/a")
    project.run_workflow()
    assert "pilot &lt;1&gt;/a" in project.read_report()
    project.update_config(name="main", seeds=1)
    archive = find_archive(project, project.run_workflow(*TABLE_TARGETS))
    assert archive.parent == project.results / "earlier"
    assert archive.name.endswith("-pilot_1_a")
    assert re.search(r"results\n +main: .*_1_a\n +pilot <1>/a: ", project.run_command("list"), re.S)


@pytest.mark.parametrize("content", [None, "{", "[]"])
def test_invalid_manifest_archives_all_tables(project, completed_project, content):
    manifest = project.results / "manifest.json"
    manifest.write_text(content) if content else manifest.unlink()
    project.update_config(seeds=3)
    archive = find_archive(project, project.run_workflow(SENSORS_TARGET))
    assert not (project.results / "tables" / "runs.csv").exists()
    assert stereodev.load(archive).runs.equals(completed_project.read_table("runs"))


def test_failed_backup_stops_run_and_keeps_custom_file(project):
    """Check that a user's file at an output path is preserved if it can't be backed up.

    The run uses no profile, so that jobs run in separate processes. Snakemake then removes the
    outputs of a failed job.
    """
    custom_file = project.results / "tables" / "sensors.csv"
    custom_file.with_suffix(".parquet").unlink()
    custom_file.write_text("mine")
    (project.results / "earlier").write_text("not a directory")
    assert "results/earlier" in project.run_workflow(
        SENSORS_TARGET, "--workflow-profile", "none", expect_success=False
    )
    assert custom_file.read_text() == "mine"


@pytest.mark.parametrize("option", ["--until=train", "--omit-from=runs"])
def test_partial_run_archives_stale_outputs(project, option):
    project.update_config(seeds=3)
    output = project.run_workflow(*TABLE_TARGETS, option)
    assert "since seeds changed" in output
    assert "The report is" not in output
    assert len(project.get_training_mtimes()) == 6
    assert not (project.results / "tables" / "runs.csv").exists()


def test_read_only_commands_leave_results_unchanged(project, tmp_path):
    project.update_config(seeds=3, datasets=["solid", "natural"])
    before = {path: text for path, text in read_file_contents(project.results).items() if text}
    assert project.count_pending_jobs()["scene"] == 1
    project.run_workflow("--report", "report.zip", expect_success=False)
    assert not zipfile.is_zipfile(project.directory / "report.zip")
    project.start_workflow("--touch").wait()
    # Empty files are excluded from the comparison, because `--touch` also creates log files.
    assert {
        path: text for path, text in read_file_contents(project.results).items() if text
    } == before

    empty_project = Project(tmp_path / "empty", **project.config)
    empty_project.run_workflow("--dry-run")
    assert not empty_project.results.exists()


@pytest.mark.parametrize("misnamed", ["config/config.yml", "config/Config.yaml.txt", "config.yaml"])
def test_misnamed_config_file_is_rejected(tmp_path, misnamed):
    project = Project(tmp_path / "study")
    (project.directory / "config" / "config.yaml").rename(project.directory / misnamed)
    assert f"{misnamed} is not read. Name it config/config.yaml" in project.run_workflow(
        expect_success=False
    )


def test_host_workflow_keeps_default_target_and_rule_names(project, completed_project):
    shutil.rmtree(project.results / "tables")
    (project.directory / "Snakefile").write_text(
        f"""
rule all:
    output: touch("host.done")

module stereodev:
    snakefile: "{ROOT / "workflow" / "Snakefile"}"
    config: {project.config}

use rule * from stereodev as stereodev_*

rule edge_detection:
    input: "results/tables/claims.csv"
"""
    )
    project.launcher = [*SNAKEMAKE]
    assert project.count_pending_jobs() == {"all": 1}
    project.run_workflow("edge_detection")
    project.assert_same_tables(completed_project, ["claims"])


def test_format_1_results_load_before_and_after_new_run(tmp_path):
    project = Project(tmp_path / "study")
    shutil.copytree(ROOT / "tests" / "pipeline" / "format-1" / "results", project.results)
    before = stereodev.load(project.results)
    assert "Archived" in project.run_workflow(*TABLE_TARGETS)
    project.run_command("clean", "--remove")
    list_output = project.run_command("list", "--directory", project.directory)
    current, earlier, cached = re.findall(r"^\S.*", list_output, re.M)
    assert stereodev.load(current).config.models == ("ND", "C2M")
    assert stereodev.load(cached).runs["seed"].tolist() == [0, 0]
    after = stereodev.load(earlier)
    for name in before.tables:
        assert after.table(name).astype(str).equals(before.table(name).astype(str))
    assert load_network("solid", "mine", 1, earlier).visible[0, 1].all()


def test_format_2_results_load_before_and_after_new_run_and_clean(tmp_path):
    shutil.copytree(ROOT / "tests" / "pipeline" / "format-2" / "module", tmp_path / "study")
    project = Project(tmp_path / "study")
    (project.results / "stamps" / "mine.json").write_text("{}")
    before = stereodev.load(project.results)
    archive = find_archive(project, project.run_workflow(*TABLE_TARGETS))
    project.run_command("clean", "--remove")
    after = stereodev.load(archive)
    assert (after.tables, after.config) == (before.tables, before.config)
    for name in before.tables:
        assert after.table(name).astype(str).equals(before.table(name).astype(str))
    assert after.network("pink", "A").module()
    assert [path.name for path in project.results.glob("stamps/*")] == ["mine.json"]
