"""Run `python -m MODULE` in a fork of a server process that has already imported the libraries.

A new Snakemake process and its worker spend about seven CPU seconds on imports, and most test
runs need less than one second for their jobs. Each command still runs in a separate process, with
its own working directory, environment, session and workers.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import pkgutil
import runpy
import subprocess
import sys
import threading
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import loky.backend.context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

import stereodev
from stereodev.pipeline.workers import WORKER_ENVIRONMENT

CONTEXT = multiprocessing.get_context("forkserver")


class ForkedProcess:
    """A forked `python -m` command, with the methods of `subprocess.Popen` that the tests use."""

    def __init__(self, command, directory, environment, log, render_figures):
        _start_server()
        self.args = [str(argument) for argument in command]
        self._process = CONTEXT.Process(
            target=_run_command, args=(self.args, directory, environment, log, render_figures)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, signal_number):
        os.kill(self.pid, signal_number)

    def kill(self):
        self._process.kill()


def is_module_command(command):
    """Return whether `command` is `python -m MODULE ...` with the current interpreter."""
    return list(command[:2]) == [sys.executable, "-m"]


def import_all_modules():
    """Import every module of stereodev."""
    for module in pkgutil.walk_packages(import_module("stereodev").__path__, "stereodev."):
        if module.name != "stereodev.__main__":
            import_module(module.name)


@cache
def _start_server():
    CONTEXT.set_forkserver_preload(["__main__", "tests.workflow.fork_preload"])
    # Libraries read these environment variables when the server imports them.
    with mock.patch.dict(os.environ, WORKER_ENVIRONMENT):
        multiprocessing.forkserver.ensure_running()


def _run_command(command, directory, environment, log, render_figures):
    """Set up the session, directory, environment and log of this fork, and run `command` in it."""
    os.setsid()
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    log_descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log_descriptor, stream.fileno())
    _apply_python_path()

    warnings.filterwarnings("ignore", "`fork` start method should not be used")
    loky.backend.context.set_start_method("fork")
    os.register_at_fork(after_in_child=_release_inherited_files)
    os.execv = _exec_module  # `stereodev run` and `stereodev clean` exec Snakemake
    if not render_figures:
        ConstrainedLayoutEngine.execute = lambda engine, figure: None
        Figure.savefig = _save_blank_figure
    try:
        _exec_module(sys.executable, command)
    finally:
        # The timers of Snakemake's scheduler would delay the exit by up to one second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()


def _apply_python_path():
    """Prepend PYTHONPATH to `sys.path`, and reimport stereodev if PYTHONPATH has another copy."""
    paths = [Path(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    sys.path[:0] = map(str, [Path.cwd(), *paths])
    package = next((path / "stereodev" for path in paths if (path / "stereodev").is_dir()), None)
    if package and not package.samefile(Path(stereodev.__file__).parent):
        for name in [name for name in sys.modules if name.partition(".")[0] == "stereodev"]:
            del sys.modules[name]
        # A worker that is forked while another thread imports a module would deadlock on it.
        import_all_modules()


def _release_inherited_files():
    """Redirect a worker's inherited file descriptors to the null device, to release file locks."""
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for path in list(Path("/dev/fd").iterdir()):
        if int(path.name) > 2 and (path.is_file() or path.is_dir()):
            os.dup2(null_descriptor, int(path.name))


def _exec_module(executable, command):
    assert is_module_command(command), command
    sys.argv = list(command[2:])
    runpy.run_module(command[2], run_name="__main__", alter_sys=True)
    sys.exit()


def _save_blank_figure(figure, path, format, **options):
    """Write a blank PNG to `path`, as a fast replacement for `Figure.savefig`.

    The image has the same height as `figure`, because `is_placeholder` identifies placeholder
    figures by their image height.
    """
    image = Image.new("1", (1, round(figure.bbox.height)))
    image.save(path, format="png")
