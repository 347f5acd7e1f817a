"""Tests of the SLURM executor plugin, which use mock SLURM commands instead of a cluster."""

import asyncio
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import snakemake_executor_plugin_stereodev_slurm as plugin

PROFILES = Path(__file__).parents[2] / "profiles"
SNAKEFILE = 'rule train:\n    output: "done"\n    shell: "touch done"\n'
# The mock sbatch logs its arguments and prints a sequential job ID, starting at 1.
SBATCH = 'echo "$*" >> sbatch.txt; wc -l < sbatch.txt'


@pytest.fixture
def mock_command(tmp_path, monkeypatch):
    """Put a mock of every SLURM command on PATH.

    Return a function `write_script(name, script)` that sets the shell script of the command `name`.
    """
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def write_script(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    for name in ("sacct", "sacctmgr", "scancel", "scontrol", "sinfo", "squeue", "srun", "sshare"):
        write_script(name, "")
    write_script("sbatch", SBATCH)
    return write_script


@pytest.fixture
def run_workflow(tmp_path, mock_command, run_snakemake):
    """Return a function that runs Snakemake and returns a tuple of (output, sbatch calls)."""
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    shutil.copytree(PROFILES, tmp_path / "profiles")

    def run_snakemake_with_profile(
        *arguments, directory=".", profile=tmp_path / "profiles/slurm", **options
    ):
        arguments += ("--seconds-between-status-checks=1", f"--directory={directory}")
        output = run_snakemake(f"--profile={profile}", *arguments, **options)
        calls = tmp_path / directory / "sbatch.txt"
        return output, calls.read_text().splitlines() if calls.exists() else []

    return run_snakemake_with_profile


@pytest.fixture
def clock(monkeypatch):
    clock = Mock(return_value=0)
    monkeypatch.setattr(plugin, "monotonic", clock)
    return clock


@pytest.fixture
def executor():
    """Return an executor created without `__init__`, which would start a polling thread."""
    executor = object.__new__(plugin.Executor)
    executor.workflow, executor.logger, executor.run_uuid = Mock(), Mock(), "run-id"
    executor.workflow.execution_settings.latency_wait = 60
    executor.executor_settings = SimpleNamespace(requeue=False, keep_successful_logs=False)
    executor.excluded_nodes, executor.squeue_deadline = [], 0.0
    return executor


@pytest.fixture
def job_info(tmp_path):
    job = Mock(output=[tmp_path / "a", tmp_path / "b"], resources={})
    job.name = "train"
    return SimpleNamespace(job=job, external_jobid="7", aux={"slurm_logfile": tmp_path / "log"})


def poll_job_outcome(executor, job_info):
    """Poll `job_info` once, and return "active", "done" or "failed"."""

    async def list_active_jobs():
        return [info async for info in executor.check_active_jobs([job_info])]

    active_count, scheduler = len(asyncio.run(list_active_jobs())), executor.workflow.scheduler
    counts = active_count, scheduler.finish_callback.call_count, scheduler.error_callback.call_count
    assert sum(counts) == 1
    return ("active", "done", "failed")[counts.index(1)]


@pytest.mark.parametrize(
    "state, expected",
    [("COMPLETED", "done"), ("RUNNING", "active"), ("COMPLETING", "active")]
    + [(state, "failed") for state in ("TIMEOUT", "OUT_OF_MEMORY", "FAILED", "CANCELLED")],
)
def test_slurm_state_determines_job_outcome(mock_command, executor, job_info, state, expected):
    mock_command("squeue", f"echo '17|FAILED|n1|None'; echo '7|{state}|n1|None'")
    job_info.aux["slurm_logfile"].touch()
    assert poll_job_outcome(executor, job_info) == expected
    assert job_info.aux["slurm_logfile"].exists() == (expected != "done")
    executor.logger.warning.assert_not_called()


@pytest.mark.parametrize("file_count, expected", [(2, "done"), (1, "failed")])
def test_purged_job_waits_for_outputs_until_timeout(
    mock_command, clock, executor, job_info, file_count, expected
):
    assert poll_job_outcome(executor, job_info) == "active"
    for path in job_info.job.output[:file_count]:
        path.touch()
    clock.return_value = 60
    assert poll_job_outcome(executor, job_info) == expected


def test_clusters_resource_is_passed_to_squeue(mock_command, executor, job_info):
    job_info.job.resources["clusters"] = "far"
    script = 'echo "CLUSTER: far"; echo "7|COMPLETED|n1|None"'
    mock_command("squeue", f'case "$*" in *--clusters=far*) {script};; esac')
    assert poll_job_outcome(executor, job_info) == "done"


@pytest.mark.parametrize(
    "state, reason",
    [
        ("PENDING", "PartitionTimeLimit"),
        ("PREEMPTED", "None"),
        ("SPECIAL_EXIT", "JobHeldUser"),
        ("REQUEUE_HOLD", "JobHeldAdmin"),
        ("SUSPENDED", "None"),
    ],
)
def test_blocked_or_suspended_job_logs_one_warning(mock_command, executor, job_info, state, reason):
    for row in ("PENDING||Priority", f"{state}||{reason}", f"{state}||{reason}"):
        mock_command("squeue", f"echo '7|{row}'")
        assert poll_job_outcome(executor, job_info) == "active"
    [warning] = executor.logger.warning.call_args_list
    assert f"SLURM job 7 (train) is {state} ({reason})" in warning.args[0]


def test_squeue_failures_stop_run_after_30_minutes(mock_command, clock, executor, job_info):
    failure, success = "echo Unable to contact controller >&2; exit 1", "echo '7|RUNNING|n1|None'"
    stop_run = executor.workflow.scheduler.executor_error_callback
    for minute, script in (
        (0, failure),
        (29, failure),
        (30, success),
        (40, failure),
        (70, failure),
    ):
        stop_run.assert_not_called()
        clock.return_value = 60 * minute
        mock_command("squeue", script)
        assert poll_job_outcome(executor, job_info) == "active"
    message = str(stop_run.call_args.args[0])
    assert "30 minutes: Unable to contact" in message
    assert "named run-id" in message


OOM = "Detected 1 oom_kill event in StepId=7.0."
LOG_END = (
    "[Fri Jan  8 23:42:20 2027]\nError in rule train:\n    jobid: 0\n"
    "WorkflowError:\nAt least one job did not complete successfully.\n"
    "srun: error: n1: task 0: Exited with exit code 1\n"
)
RULE_ERROR = 'RuleException:\n{} in file "a.smk", line 3:\n{}\n  File "a.smk", line 3, in rule\n'


@pytest.mark.parametrize(
    "log, expected",
    [
        (f"[2027-01-08T23:42:20.001] error: {OOM}\nShutting down\n", [OOM]),
        (f"slurmstepd: error: {OOM}\n" * 2, [OOM]),
        (f"slurmstepd-n1: error: {OOM}\n", [OOM]),
        ("stereodev: seeds must be >= 1\n", ["seeds must be >= 1"]),
        (RULE_ERROR.format("WorkflowError", "first\nsecond"), ["first", "second"]),
        (RULE_ERROR.format("KeyError", "'x'"), ["'x'"]),
        (RULE_ERROR.format("WorkflowError", "died") + f"slurmstepd: error: {OOM}\n", ["died", OOM]),
        ("", []),
    ],
)
def test_error_cause_is_read_from_job_log(mock_command, executor, job_info, log, expected):
    mock_command("squeue", "echo '7|FAILED|n1|None'")
    job_info.aux["slurm_logfile"].write_text(f"Building DAG of jobs...\n{log}{LOG_END}")
    assert poll_job_outcome(executor, job_info) == "failed"
    *lines, _ = job_info.job.log_error.call_args.args[0].splitlines()
    assert lines == ["SLURM job 7 (train) ended as FAILED.", *expected]


@pytest.mark.parametrize(
    "message, call_count", [("Invalid qos specification", 1), ("Socket timed out on send/recv", 3)]
)
def test_sbatch_error_is_printed_once(mock_command, run_workflow, message, call_count):
    mock_command("sbatch", f"{SBATCH}; echo 'sbatch: error: {message}' >&2; exit 1")
    output, calls = run_workflow(expect_success=False)
    assert output.index("1 jobs go to the cluster.") < output.index("Rule train failed")
    assert output.count(message) == 1
    assert "--wrap" not in output
    assert len(calls) == call_count


def test_exception_before_sbatch_is_printed_once(run_workflow):
    output, calls = run_workflow(
        "--default-resources", "slurm_extra='--mem=1'", expect_success=False
    )
    assert output.count("is not allowed in the 'slurm_extra' parameter") == 1
    assert "Traceback" not in output
    assert not calls


@pytest.mark.parametrize("initial_nodes", [[], ["n8", "n9"]])
def test_failed_node_is_excluded_from_retry(mock_command, run_workflow, initial_nodes):
    mock_command("squeue", "touch done; echo '1|NODE_FAIL|n1|NodeDown'; echo '2|COMPLETED|n2|None'")
    option = [f"--slurm-exclude-failed-nodes={','.join(initial_nodes)}"] if initial_nodes else []
    output, (first, second) = run_workflow(*option)
    assert "SLURM job 1 (train) ended as NODE_FAIL" in output
    assert "jobid" not in output
    assert first.count("--exclude=") == bool(initial_nodes)
    assert second.count("--exclude=") == 1
    assert f" --exclude={','.join([*initial_nodes, 'n1'])} " in second


def test_slurm_options_apply_from_command_line_and_profile(mock_command, run_workflow, tmp_path):
    with (tmp_path / "profiles" / "slurm" / "config.yaml").open("a") as profile:
        profile.write("slurm-qos: long\n")
    requeued = "mkdir seen && echo '1|NODE_FAIL|n1|NodeDown' && exit"
    mock_command("squeue", f"{requeued}; touch done; echo '1|COMPLETED|n2|None'")
    # A relative profile path is resolved against the working directory at import time, so `prefix`
    # is passed to start a new interpreter.
    output, [call] = run_workflow(
        "--slurm-requeue", directory="other directory", profile="profiles/slurm", prefix=["env"]
    )
    assert "SLURM job 1 (train) is NODE_FAIL (NodeDown)" in output
    assert {"--requeue", "--qos=long", "--export=ALL", "slurm-jobstep"} <= set(call.split())


def test_profile_runs_with_official_executor(mock_command, run_workflow, tmp_path):
    profile = tmp_path / "profiles" / "slurm" / "config.yaml"
    profile.write_text(profile.read_text().replace("executor: stereodev-slurm", "executor: slurm"))
    mock_command("scontrol", "echo 'MinJobAge = 300 sec'")
    mock_command("squeue", "touch done; echo '1|COMPLETED'")
    output, _ = run_workflow("--slurm-init-seconds-before-status-checks=1")
    assert "1 of 1 jobs done" in output
    assert "go to the cluster" not in output


@pytest.mark.parametrize("character", "'$%")
def test_unquotable_directory_is_rejected(run_workflow, character):
    output, calls = run_workflow(expect_success=False, directory=f"a{character}b")
    assert f"with the character {character} in the path" in output
    assert not calls
