"""A subclass of the official SLURM executor that quotes paths and detects purged jobs."""

import io
import os
import re
import shlex
import sys
from contextlib import chdir, redirect_stderr, suppress
from pathlib import Path
from subprocess import PIPE, SubprocessError, check_output
from time import monotonic
from typing import Any, NamedTuple

import snakemake_executor_plugin_slurm as slurm
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

common_settings = slurm.common_settings  # every executor plugin must define this name

# The working directory before --directory is applied. The --profile path is resolved against it.
START_DIRECTORY = Path.cwd()
SQUEUE_COMMAND = ("squeue", "--all", "--states=all", "--array", "--noheader")
SQUEUE_RETRY_MINUTES = 30
CLUSTER_RESOURCES = ("cluster", "clusters", "slurm_cluster")
UNQUOTABLE_CHARACTER = re.compile(r"""['"`$\\%\n]""")
TRANSIENT_SBATCH_ERROR = re.compile("timed out|Unable to contact")
FAILED_STATE = re.compile("BOOT_FAIL|CANCELLED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|TIMEOUT")
NORMAL_STATUS = re.compile(
    r"RUNNING|COMPLETING|CONF|PENDING \((None|Priority|Resources|Begin|Cleaning|Prolog)"
)
LOG_ERROR = re.compile(
    # Group 1 is a message from SLURM.
    r"^(?:\[.*\]|slurmstepd.*) error: (.+)"
    # Group 2 is a message from the job, up to its stack frames or the next log entry.
    r"|^(?:stereodev: |\w+Error\b.*:\n(?!At least one job))"
    r"(.+(?:\n(?!  File |\[|srun: |slurmstepd).+)*)",
    re.MULTILINE,
)


class JobStatus(NamedTuple):
    """A row of squeue's output, without the job ID."""

    state: str = ""
    nodes: str = ""
    reason: str = ""


PURGED = JobStatus()  # the status of a job that squeue no longer lists


class Executor(slurm.Executor):
    """An executor that polls squeue, reports the causes of failures and excludes failed nodes."""

    def __init__(self, workflow: Any, logger: Any) -> None:
        for path in (sys.executable, Path.cwd(), workflow.main_snakefile, *workflow.configfiles):
            if match := UNQUOTABLE_CHARACTER.search(str(path)):
                raise WorkflowError(f"Jobs fail with the character {match[0]} in the path {path}")
        options = _parse_slurm_options()
        self.excluded_nodes = (options.exclude_failed_nodes or "").replace(",", " ").split()
        self.squeue_deadline = 0.0  # nonzero while squeue is failing
        options.exclude_failed_nodes = options.status_command = None  # both are implemented here
        workflow.executor_settings = options
        super().__init__(workflow, logger)
        if job_count := sum(not job.is_local for job in self.dag.needrun_jobs()):
            logger.info(f"{job_count:,} jobs go to the cluster.")

    def get_python_executable(self) -> str:
        return shlex.quote(sys.executable)

    def additional_general_args(self) -> str:
        """Return the extra Snakemake arguments of a job, which make it run in an srun job step.

        That job step does not quote the Python path, so it is omitted if the path needs quotes.
        """
        needs_quotes = self.get_python_executable() != sys.executable
        return "" if needs_quotes else super().additional_general_args()

    def get_partition_arg(self, job: Any) -> str:
        """Return the partition option of sbatch for `job`, followed by any excluded nodes."""
        arguments = super().get_partition_arg(job)
        if self.excluded_nodes:
            arguments += f" --exclude={shlex.quote(','.join(self.excluded_nodes))}"
        return arguments

    def report_job_error(self, job_info: Any, msg: str = "", **kwargs: Any) -> None:
        """Report a failed job, and disable its retries if sbatch rejected it permanently."""
        if not job_info.external_jobid and not TRANSIENT_SBATCH_ERROR.search(msg):
            job_info.job.attempt = job_info.job.restart_times + 1
        super().report_job_error(job_info, msg, **kwargs)

    async def check_active_jobs(self, active_jobs: list[Any]) -> Any:
        """Report each job in `active_jobs` that has ended, and yield each job that has not."""
        statuses = self.query_statuses(active_jobs) if active_jobs else None
        for info in active_jobs:
            if statuses is None or self.update_job(info, statuses.get(info.external_jobid, PURGED)):
                yield info

    def query_statuses(self, active_jobs: list[Any]) -> dict[str, JobStatus] | None:
        """Return the statuses of this run's jobs by SLURM job ID, or None if squeue fails."""
        command = [*SQUEUE_COMMAND, "--format=%i|%T|%N|%r", f"--name={self.run_uuid}"]
        clusters = {
            cluster
            for info in active_jobs
            for resource in CLUSTER_RESOURCES
            if (cluster := info.job.resources.get(resource))
        }
        if clusters:
            command.append(f"--clusters={','.join(clusters)}")
        env = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
        try:
            output = check_output(command, env=env, stderr=PIPE, text=True, timeout=120)
        except (OSError, SubprocessError) as error:
            self.handle_squeue_error(str(getattr(error, "stderr", None) or error).strip())
            return None
        self.squeue_deadline = 0.0
        rows = (line.split("|", 3) for line in output.splitlines())
        return {job_id: JobStatus(*fields) for job_id, *fields in rows}

    def handle_squeue_error(self, cause: str) -> None:
        """Warn when squeue first fails, and abort the run if it fails for SQUEUE_RETRY_MINUTES."""
        if not self.squeue_deadline:
            self.squeue_deadline = monotonic() + 60 * SQUEUE_RETRY_MINUTES
            self.logger.warning(f"squeue failed and will be retried: {cause}")
        elif monotonic() >= self.squeue_deadline:
            message = f"squeue has failed for {SQUEUE_RETRY_MINUTES} minutes: {cause}"
            hint = f"Wait for the jobs named {self.run_uuid} to end, then rerun."
            self.workflow.scheduler.executor_error_callback(WorkflowError(message, hint))

    def update_job(self, info: Any, status: JobStatus) -> bool:
        """Report the job `info` if it has ended, and return whether it is still active."""
        state, nodes, reason = status
        if state == "NODE_FAIL" and nodes and nodes not in self.excluded_nodes:
            self.excluded_nodes.append(nodes)
            self.logger.warning(f"Node {nodes} failed, and is excluded from later submissions.")

        is_purged = not state
        if state == "COMPLETED" or (is_purged and all(map(os.path.exists, info.job.output))):
            self.report_job_success(info)
            if not self.executor_settings.keep_successful_logs:
                info.aux["slurm_logfile"].unlink(missing_ok=True)
            return False
        if is_purged:  # the job's outputs may appear on a shared file system after a delay
            timeout = self.workflow.execution_settings.latency_wait
            if info.aux.setdefault("output_deadline", monotonic() + timeout) > monotonic():
                return True
            self.report_job_failure(info, "was purged by SLURM and has no output")
            return False
        is_requeued = state == "NODE_FAIL" and self.executor_settings.requeue
        if FAILED_STATE.match(state) and not is_requeued:
            self.report_job_failure(info, f"ended as {state}")
            return False

        description = f"{state} ({reason})"
        if description != info.aux.get("status") and not NORMAL_STATUS.match(description):
            self.logger.warning(
                f"{_format_job_name(info)} is {description}. Waiting for SLURM to run it."
            )
        info.aux["status"] = description
        return True

    def report_job_failure(self, info: Any, outcome: str) -> None:
        """Report the `outcome` of the job `info`, with the distinct error messages in its log."""
        log, lines = info.aux["slurm_logfile"], [f"{_format_job_name(info)} {outcome}."]
        with suppress(OSError):
            lines += map("".join, LOG_ERROR.findall(log.read_text("utf-8", "replace")))
        self.report_job_error(info, "\n".join(dict.fromkeys(lines)) + "\n", aux_logs=[str(log)])


def _parse_slurm_options() -> Any:
    """Parse the --slurm-* options, which Snakemake passes only to the plugin named slurm."""
    from snakemake.cli import parse_args  # deferred to avoid a circular import

    with chdir(START_DIRECTORY), redirect_stderr(io.StringIO()):
        return ExecutorPluginRegistry().get_plugin("slurm").get_settings(parse_args(None)[1])


def _format_job_name(info: Any) -> str:
    return f"SLURM job {info.external_jobid} ({info.job.name})"
