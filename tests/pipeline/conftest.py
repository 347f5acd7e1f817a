import os
import sys

import pytest

from tests.workflow.harness import Project


@pytest.fixture
def run_snakemake(tmp_path):
    """Return a function that runs the Snakefile in `tmp_path` and returns Snakemake's output.

    The function's `prefix` argument is a command to prepend to the Snakemake command line. With a
    prefix, Snakemake always runs in a new Python interpreter.
    """

    def run_command(*arguments, expect_success=True, prefix=()):
        project = Project(tmp_path)
        project.launcher = [*prefix, sys.executable, "-m", "snakemake"]
        project.environment = dict(os.environ)
        return project.run_workflow(*arguments, expect_success=expect_success, cores=None)

    return run_command
