"""Execution of one job in a worker: verifying inputs, running the step and recording checksums."""

import gc
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from time import perf_counter
from types import ModuleType

from stereodev.config.base import Section
from stereodev.errors import RERUN_HINT, InputError, format_user_error
from stereodev.io.checksums import invalidate_record, verify_files, write_record
from stereodev.pipeline.code_hash import hash_module
from stereodev.pipeline.job import Job
from stereodev.pipeline.resources import uses_gpu
from stereodev.pipeline.spec import JobSpec
from stereodev.plugins.pinning import pin_plugins


def run_job(spec: JobSpec, cache: Path, log: str) -> None:
    """Run the job `spec`, with stdout and stderr redirected to the file `log`.

    Any exception is re-raised as InputError.
    """
    with (
        Path(log).open("w", encoding="utf-8") as log_file,
        redirect_stdout(log_file),
        redirect_stderr(log_file),
    ):
        try:
            _run_step(spec, cache)
        except Exception as error:
            traceback.print_exc()
            message = f"{type(error).__name__}: {error}. The traceback is in {log}."
            if isinstance(error, InputError | OSError):
                message = format_user_error(error)
            elif isinstance(error, AttributeError) and isinstance(error.obj, Section):
                message = f"rule {spec.name} reads `{error.name}`: add it to `select_settings`"
            raise InputError(message) from None


def _run_step(spec: JobSpec, cache: Path) -> None:
    start_time, step = perf_counter(), import_step(spec.name)
    if any(hash_module(module) != expected for module, expected in spec.code.items()):
        raise InputError(f"The code of `{spec.name}` changed during the run. {RERUN_HINT}")
    inputs = [name for names in spec.inputs.values() for name in names]
    verify_files(cache, inputs)
    invalidate_record(cache, spec.outputs)
    with pin_plugins(spec.plugins):
        step.execute_job(job := Job(spec, cache))
    if missing := [path.name for path in job.outputs.values() if not path.exists()]:
        raise InputError(f"steps/{spec.name}.py did not write {', '.join(missing)}")
    write_record(cache, spec.outputs, inputs, spec.run_id, is_deterministic=not uses_gpu(spec))
    peak_mb = getrusage(RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    duration = perf_counter() - start_time
    print(f"Done in {duration:.3f} s. This worker has used up to {peak_mb:.0f} MB")


@cache
def import_step(step: str) -> ModuleType:
    module = import_module(f"stereodev.pipeline.steps.{step}")
    gc.freeze()  # exclude the libraries' long-lived objects from garbage collection
    return module
