"""A Snakemake logger that prints a progress line and deduplicates errors in the terminal.

Snakemake's log file still receives every record.
"""

import logging
import os
import re
import sys
from contextlib import suppress
from datetime import timedelta
from statistics import fmean
from time import monotonic
from typing import Any

from snakemake.logging import ColorizingTextHandler, DefaultFilter, DefaultFormatter, logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.base import LogHandlerBase

# Selects the records that are not printed, by event name or else by the start of the message.
HIDDEN_RECORD = re.compile(
    r"job_started|resources_info|Select jobs|Using shell|Assuming unrestricted|Touching output"
    r"|Updating checkpoint|Job rate limit|Job \d+ has been submitted|Exception in run_job"
)
RULE_EXCEPTION = re.compile(r"RuleException:\n\w+ in file")
# Group 1 is the message, without the exception type before it and the stack frames after it.
WORKFLOW_ERROR = re.compile(
    r"(?:RuleException:\nWorkflowError.*|WorkflowError):\n((?s:.*?))(\n  File .*)*"
)
# A traceback that ends in EACCES, ENOSPC, EROFS or EDQUOT. Group 1 is the message.
DISK_ERROR = re.compile(r"(?s)(?!RuleException).*\n\w+Error: (\[Errno (?:13|28|30|122)\][^\n]*)\s*")
ERASE_LINE = "\r\033[K"
TERMINAL_INTERVAL, FILE_INTERVAL = 0.1, 15  # minimum seconds between progress lines
DEFAULT_DURATION = 0.5  # seconds per job, assumed for a rule that has no finished job
# The number of recent jobs to average. A rule's first job is slower, because it imports libraries.
DURATION_WINDOW = 20


class LogHandler(LogHandlerBase):
    """The plugin's entry point, which installs a synchronous TerminalHandler."""

    writes_to_stream = writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        if not (self.common_settings.verbose or self.common_settings.show_failed_logs):
            self.writes_to_stream = True  # disables Snakemake's terminal handler
            logging.raiseExceptions = False  # avoids a traceback per record on a full disk
            logger.addHandler(TerminalHandler(self.common_settings))

    def emit(self, record: logging.LogRecord) -> None:
        """Ignore queued records, which could appear after a later `print` of the workflow."""


class TerminalHandler(ColorizingTextHandler):
    """A handler that replaces per-job records with a progress line and deduplicates errors."""

    def __init__(self, options: Any) -> None:
        super().__init__(options.nocolor, sys.stdout if options.stdout else sys.stderr)
        self.setFormatter(DefaultFormatter())
        quiet = {*(options.quiet or ()), Quietness.RULES, Quietness.HOST}
        self.quiet_filter = DefaultFilter(quiet, options.debug_dag, False, options.dryrun, False)
        self.start_time = self.print_time = monotonic()
        self.job_counts: dict[str, int] = {}  # by rule
        self.running_jobs: dict[int, tuple[str, float]] = {}  # by job ID: rule and start time
        self.durations: dict[str, list[float]] = {}  # by rule: seconds of each finished job
        self.pending_causes: dict[int, str] = {}  # by thread: the cause of its next job_error
        self.printed_errors: set[str] = set()

    def emit(self, record: Any) -> None:
        event = getattr(record, "event", "")
        is_visible = record.levelno >= logging.ERROR or self.quiet_filter.filter(record)
        if hasattr(record, "stats") and not self.quiet_filter.dryrun:
            self.job_counts = {
                rule: count for rule, count in record.stats.items() if rule != "total"
            }
            self.start_time = self.print_time = monotonic()
        elif event == "job_info":
            self.running_jobs[record.jobid] = record.rule_name, monotonic()
        elif event == "job_finished":
            rule, start_time = self.running_jobs.pop(record.job_id, ("", monotonic()))
            self.durations.setdefault(rule, []).append(monotonic() - start_time)
        elif event == "error" and RULE_EXCEPTION.match(record.msg):
            self.pending_causes[record.thread] = record.msg
        elif event in ("error", "job_error"):
            self.print_error(record)
        elif event == "progress" and is_visible:
            self.print_progress(record.done, record.total)
        elif is_visible and not HIDDEN_RECORD.match(event or str(record.msg)):
            self.print_line(self.decorate(record, str(self.format(record))))

    def print_line(self, text: str, end: str = "\n") -> None:
        """Print `text`, replacing the progress line if the stream is a terminal."""
        prefix = ERASE_LINE if self.is_tty else ""
        with suppress(OSError):  # a closed terminal must not stop the run
            print(prefix + text, end=end, file=self.stream, flush=True)

    def print_error(self, record: Any) -> None:
        """Print the cause of the error `record`, unless an earlier error had the same cause."""
        header, cause = "", record.msg
        if record.event == "job_error":
            logs = "".join(f" Log: {path}" for path in filter(os.path.exists, record.log))
            header = f"Rule {record.rule_name} failed.{logs}\n"
            cause = re.split("sbatch call:|For further error details", record.rule_msg or "")[0]
            cause = self.pending_causes.pop(record.thread, cause)
        if match := DISK_ERROR.fullmatch(cause):
            cause = f"{match[1]}. Check that the disk has free space and is writable."
        elif match := WORKFLOW_ERROR.fullmatch(cause):
            cause = match[1]
        if (cause or header) not in self.printed_errors:
            self.printed_errors.add(cause or header)
            self.print_line(self.decorate(record, (header + cause).strip()))

    def print_progress(self, done_count: int, total_count: int) -> None:
        """Print the job counts and the remaining time. All lines but the last are rate-limited."""
        line, end = f"{done_count:,} of {total_count:,} jobs done", "\n"
        if done_count < total_count:
            interval = TERMINAL_INTERVAL if self.is_tty else FILE_INTERVAL
            if monotonic() - self.print_time < interval:
                return
            line += f", about {self.estimate_remaining_time()} left"
            if self.is_tty:  # fill the row, so that other output wraps to the next row
                line, end = line.ljust(os.get_terminal_size(self.stream.fileno()).columns), ""
        self.print_time = monotonic()
        self.print_line(line, end)

    def estimate_remaining_time(self) -> timedelta:
        """Estimate the remaining time from recent job durations and the mean job concurrency."""
        remaining_seconds = 0.0
        for rule, job_count in self.job_counts.items():
            durations = self.durations.get(rule, [])
            mean_duration = fmean(durations[-DURATION_WINDOW:] or [DEFAULT_DURATION])
            remaining_seconds += max(job_count - len(durations), 0) * mean_duration
        busy_seconds = sum(map(sum, self.durations.values()))
        concurrency = max(busy_seconds / (monotonic() - self.start_time), 1)
        return timedelta(seconds=round(remaining_seconds / concurrency))
