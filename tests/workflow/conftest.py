import multiprocessing

import pytest
from filelock import FileLock

from tests.workflow.fork_server import CONTEXT
from tests.workflow.harness import Project


@pytest.fixture(autouse=True)
def forked_process_cleanup():
    """Kill any forked commands after each test, since they would block pytest's exit."""
    yield
    for process in multiprocessing.active_children():
        if isinstance(process, CONTEXT.Process):  # not the workers of `stereodev.run`
            process.kill()


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """Return a temporary directory that all xdist workers share."""
    worker_directory = tmp_path_factory.getbasetemp()
    return worker_directory if worker_id == "master" else worker_directory.parent


@pytest.fixture(scope="session")
def completed_project(shared_directory):
    """Return a project in which the default target has run. Tests must not modify it.

    All xdist workers share this project. The run doesn't use the fork server, and it renders its
    figures. Its terminal output is saved in `output.txt`.
    """
    directory = shared_directory / "completed"
    with FileLock(shared_directory / "completed.lock"):
        if not directory.exists():
            project = Project(shared_directory / "incomplete")
            project.use_fork_server = False
            (project.directory / "output.txt").write_text(project.run_workflow())
            project.directory.rename(directory)
        return Project(directory)


@pytest.fixture
def project(completed_project, shared_directory, tmp_path):
    """Return a copy of `completed_project` that the test may modify."""
    with FileLock(shared_directory / "completed.lock"):  # `Project` rewrites the config file
        return completed_project.create_copy(tmp_path / "study")
