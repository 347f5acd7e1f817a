"""Tests of the Snakemake logger plugin, called directly and from a small workflow."""

import os
import pty
import re
import shutil
import subprocess
import sys
import termios
from logging import ERROR, INFO, makeLogRecord
from pathlib import Path
from unittest.mock import Mock

import pytest
from snakemake.settings.types import OutputSettings

import snakemake_logger_plugin_stereodev as plugin
from tests.workflow.harness import require_dependency

PROFILE = Path(__file__).parents[2] / "profiles" / "default"
SNAKEFILE = r"""
from snakemake.exceptions import WorkflowError

rule all:
    input: expand("results/{index}", index=range(3))

rule train:
    output: "results/{index}"
    log: "logs/{index}.log"
    run:
        open(log[0], "w").close()
        logger.warning("A notice")
        if config.get("error") == "message":
            raise WorkflowError("Scene 'porch' is invalid.\nSwap its images.")
        if config.get("error") == "bug":
            raise KeyError("missing_key")
        if config.get("error") != "no_output":
            open(output[0], "w").close()

onsuccess:
    print("The verdicts", flush=True)
"""


@pytest.fixture
def run_workflow(tmp_path, run_snakemake):
    """Return a function that runs SNAKEFILE with the default profile and returns the output."""
    (tmp_path / "Snakefile").write_text(SNAKEFILE)

    def run_snakemake_with_profile(*arguments, **options):
        output = run_snakemake(*arguments, "--cores=2", f"--workflow-profile={PROFILE}", **options)
        return output.partition("\n")[2]  # the first line names the profile

    return run_snakemake_with_profile


@pytest.fixture
def clock(monkeypatch):
    clock = Mock(return_value=0.0)
    monkeypatch.setattr(plugin, "monotonic", clock)
    return clock


def emit_record(handler, levelno=INFO, **fields):
    handler.handle(makeLogRecord({"levelno": levelno, **fields}))


def test_remaining_time_uses_mean_duration_of_each_rule(capsys, clock):
    handler = plugin.TerminalHandler(OutputSettings())
    emit_record(handler, event="run_info", stats={"quick": 3, "slow": 11, "total": 14})
    for job_id, (rule, seconds) in enumerate([("quick", 1), ("slow", 30)]):
        emit_record(handler, event="job_info", jobid=job_id, rule_name=rule)
        clock.return_value += seconds
        emit_record(handler, event="job_finished", job_id=job_id)
        emit_record(handler, event="progress", done=job_id + 1, total=14)
    assert capsys.readouterr().err == "2 of 14 jobs done, about 0:05:02 left\n"


def test_progress_fills_terminal_row_and_next_record_erases_it(monkeypatch, clock):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 50))
    with os.fdopen(writer, "w") as terminal, os.fdopen(reader, "rb", buffering=0):
        monkeypatch.setattr(sys, "stderr", terminal)
        handler = plugin.TerminalHandler(OutputSettings(nocolor=True))
        emit_record(handler, event="run_info", stats={"train": 4, "total": 4})
        clock.return_value = 1
        emit_record(handler, event="progress", done=1, total=4)
        emit_record(handler, msg="A notice")
        output = b""
        while not output.endswith(b"\n"):
            output += os.read(reader, 1000)
    row = "1 of 4 jobs done, about 0:00:02 left".ljust(50)
    assert output.decode() == f"\r\033[K{row}\r\033[KA notice\r\n"


def test_traceback_inside_error_message_is_preserved(capsys):
    message = 'Traceback:\n  File "lab.py", line 2, in forward\nTypeError: bad operand'
    handler = plugin.TerminalHandler(OutputSettings())
    emit_record(handler, ERROR, event="error", msg=f"WorkflowError:\n{message}")
    assert capsys.readouterr().err == f"{message}\n"


def test_run_prints_warnings_and_progress_and_logs_all_records(run_workflow, tmp_path):
    lines = run_workflow().splitlines()
    assert lines[1:-2] == [*["A notice"] * 3, "4 of 4 jobs done", "The verdicts"]
    (log,) = tmp_path.glob(".snakemake/log/*")
    assert log.read_text().count("Finished jobid") == 4
    assert log.read_text().count("rule train:") == 3


@pytest.mark.parametrize("options", [[], ["--quiet", "all"]])
def test_error_is_printed_once_with_rule_and_log(run_workflow, options):
    output = run_workflow(
        "--keep-going", "--config", "error=message", *options, expect_success=False
    )
    expected = r"Rule train failed. Log: logs/\d.log\nScene 'porch' is invalid.\nSwap its images.\n"
    assert len(re.findall(expected, output)) == output.count("porch") == 1
    assert not re.search("jobid|Traceback|rule train:|Snakefile|WorkflowError", output)


@pytest.mark.parametrize(
    "error, expected",
    [("bug", r"KeyError in file .*line \d+:\n'missing_key'"), ("no_output", "MissingOutput")],
)
def test_unexpected_exception_and_missing_output_print_error_details(run_workflow, error, expected):
    assert re.search(
        expected, run_workflow("--latency-wait=0", f"-Cerror={error}", expect_success=False)
    )


@pytest.mark.parametrize(
    "directory, mount_option, expected",
    [("results", "ro", "Read-only file system"), (".snakemake", "size=4k", "No space left")],
)
def test_disk_error_prints_one_line(run_workflow, tmp_path, directory, mount_option, expected):
    unshare = ["unshare", "--map-root-user", "--mount"]
    is_allowed = shutil.which("unshare") and not subprocess.run([*unshare, "true"]).returncode
    require_dependency(is_allowed, "Linux and permission to create a mount namespace")
    script = f'mkdir {directory} && mount -t tmpfs -o {mount_option} disk {directory} && "$@"'
    (tmp_path / "Snakefile").write_text(SNAKEFILE.replace("results/", "results/cache/"))
    output = run_workflow(expect_success=False, prefix=[*unshare, "sh", "-c", script, "sh"])
    [line] = output.splitlines()[1:]
    assert re.fullmatch(
        rf"\[Errno \d+\] {expected}.*\. Check that the disk has free space .*", line
    )


def test_quiet_all_prints_only_workflow_stdout(run_workflow):
    assert run_workflow("--quiet", "all") == "The verdicts\n"


def test_verbose_prints_every_record(run_workflow):
    output = run_workflow("--verbose")
    assert output.count("Finished jobid") == 4
    assert output.count("rule train:") == 3


def test_dry_run_prints_only_job_table(run_workflow):
    output = run_workflow("--dry-run")
    counts = dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))
    assert counts == {"train": "3", "all": "1", "total": "4"}
    assert not re.search("jobid|jobs done|Host:", output)


@pytest.mark.parametrize(
    "option, expected, expect_success",
    [
        ("--dag", "digraph", True),
        ("--summary", "results/2\t", True),
        ("--lint", "Lints for rule", False),
    ],
)
def test_dag_summary_and_lint_options_print_their_output(
    run_workflow, option, expected, expect_success
):
    assert expected in run_workflow(option, expect_success=expect_success)
