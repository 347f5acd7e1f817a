"""Tests that a run resumed after a fault reuses its cache and equals an uninterrupted run."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from stereodev.io.parquet import read_table
from tests.workflow.harness import TABLE_TARGETS, Project, require_dependency, wait_until

# Eight training jobs, which last long enough for a test to interrupt the run.
CONFIG = {"seeds": 4, "training": {"iterations": [10, 10, 10]}}


@pytest.fixture(scope="module")
def reference_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reference") / "study", **CONFIG)
    project.run_workflow(*TABLE_TARGETS)
    return project


@pytest.fixture
def new_project(tmp_path):
    return Project(tmp_path / "study", **CONFIG)


def start_and_suspend_workflow(project, run_count, targets=TABLE_TARGETS, cores=2):
    """Start the workflow, and suspend it once stimuli and `run_count` training outputs are cached.

    Return the suspended Snakemake process and its descendant processes, which keep running.
    """
    process = project.start_workflow(*targets, cores=cores)
    wait_until(
        lambda: (
            list(project.cache.glob("stimuli/**/stimuli-*.parquet"))
            and len(project.get_training_mtimes()) >= run_count
        )
    )
    process.send_signal(signal.SIGSTOP)
    children = psutil.Process(process.pid).children(recursive=True)
    assert children
    return process, children


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_workflow_resumes(project, reference_project, children=()):
    """Assert that `children` exit, and that a rerun reuses the cache and gives the same tables."""
    wait_until(lambda: all(map(has_exited, children)), timeout=30)
    for path in project.results.rglob("*.parquet"):
        assert len(read_table(path))
    mtimes = project.get_training_mtimes()
    project.run_workflow(*TABLE_TARGETS)
    # On each of two cores, a job may have written its file without being recorded as complete.
    assert len(mtimes.items() - project.get_training_mtimes().items()) <= 2
    project.assert_same_tables(reference_project)


@pytest.mark.parametrize("run_count", [0, 3, 8])
def test_run_resumes_after_sigkill(new_project, reference_project, run_count):
    # With this target, jobs remain after the last training job.
    process, children = start_and_suspend_workflow(new_project, run_count, ["learning"])
    process.kill()
    process.wait()
    assert "--unlock" in new_project.run_workflow(*TABLE_TARGETS, expect_success=False)
    new_project.run_workflow("--unlock")
    assert_workflow_resumes(new_project, reference_project, children)


def test_run_resumes_after_sigint(new_project, reference_project):
    new_project.use_fork_server = False
    process, children = start_and_suspend_workflow(new_project, 2, cores=1)
    new_project.use_fork_server = True
    # Interrupt while Snakemake waits for a job. Within a resource function, Snakemake would report
    # the interrupt as an error of that function, and would not call `onerror`.
    for child in children:
        child.suspend()
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: psutil.Process(process.pid).cpu_percent(interval=0.3) == 0)
    os.killpg(process.pid, signal.SIGINT)  # on Ctrl-C, a terminal signals the process group
    os.killpg(process.pid, signal.SIGCONT)
    output = new_project.wait_for_exit(process, expect_success=False)
    assert "Completed jobs are cached. Fix" in output
    assert "Traceback" not in output
    assert not (new_project.results / "tables" / "comparisons.csv").exists()
    assert_workflow_resumes(new_project, reference_project, children)


def test_run_resumes_after_worker_is_killed(new_project, reference_project):
    process, children = start_and_suspend_workflow(new_project, 2, cores=1)
    for child in children:
        child.kill()
    process.send_signal(signal.SIGCONT)
    output = new_project.wait_for_exit(process, expect_success=False)
    assert "worker process died" in output
    assert "Traceback" not in output
    assert_workflow_resumes(new_project, reference_project, children)


def test_active_run_blocks_second_run_and_clean(new_project, reference_project):
    process, children = start_and_suspend_workflow(new_project, 1)
    try:
        assert "cannot be locked" in new_project.run_workflow(*TABLE_TARGETS, expect_success=False)
        output = new_project.run_command(
            "clean", "--remove", "-d", new_project.directory, expect_success=False
        )
        assert "A run is using" in output
    finally:
        process.send_signal(signal.SIGCONT)
    new_project.wait_for_exit(process)
    assert_workflow_resumes(new_project, reference_project, children)


@pytest.mark.parametrize(
    "pattern", ["features/**/features-0-0.parquet", "train/**/ND-*/runs-1-1.parquet"]
)
def test_truncated_cache_file_is_reported_and_rebuilt(project, pattern):
    (path,) = project.cache.glob(pattern)
    status = path.stat()
    os.truncate(path, status.st_size // 2)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    project.update_config(models=["ND", "RD"])
    assert project.rerun_workflow_until_success(*TABLE_TARGETS) == str(
        path.relative_to(project.directory)
    )
    (renamed,) = path.parent.glob(f"{path.name}.invalid-*")
    assert renamed.stat().st_size == status.st_size // 2
    assert path.stat().st_size == status.st_size
    project.assert_matches_uncached_study()


def test_truncated_published_files_are_replaced(project, completed_project):
    names = ("tables/runs.parquet", "tables/claims.csv", "report.html")
    for name in names:
        os.truncate(project.results / name, 100)
    project.run_workflow()
    for name in names:
        expected = (completed_project.results / name).read_bytes()
        assert (project.results / name).read_bytes() == expected


@pytest.mark.parametrize("mount_option", ["size=100k", "ro"])
def test_run_resumes_after_full_or_read_only_disk(new_project, reference_project, mount_option):
    """Check that a full or read-only disk gives one error message, and that a rerun succeeds.

    The disk is a tmpfs that is mounted on `results` with `mount_option`, in a private mount
    namespace.
    """
    unshare = ["unshare", "--map-root-user", "--mount"]
    is_allowed = shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode
    require_dependency(is_allowed, "Linux and permission to create a mount namespace")
    script = f"""
        mkdir results && mount -t tmpfs -o {mount_option} disk results || exit 0
        "$@"; code=$?
        cp -a results saved; exit $code
    """
    launcher = new_project.launcher
    new_project.launcher = [*unshare, "sh", "-c", script, "sh", *launcher]
    output = new_project.run_workflow(*TABLE_TARGETS, expect_success=False)
    assert output.count("Check that the disk has free space and is writable") == 1
    assert "Traceback" not in output

    new_project.launcher = launcher
    (new_project.directory / "saved").replace(new_project.results)
    assert not list(new_project.results.rglob("*.partial"))
    assert_workflow_resumes(new_project, reference_project)
