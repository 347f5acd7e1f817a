"""Persistent worker processes, which import torch once per core instead of once per job."""

import atexit
import gc
import os
import signal
import threading
import time
from pkgutil import resolve_name
from queue import LifoQueue
from typing import Any

from loky import ProcessPoolExecutor, cpu_count
from loky.process_executor import BrokenProcessPool

from stereodev.errors import RERUN_HINT, InputError

# Jobs run in parallel, and floating-point results must not depend on a thread count.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
)
WORKER_ENVIRONMENT = SINGLE_THREAD_ENVIRONMENT | {
    # A worker's memory use grows as its jobs import libraries. By default, loky would treat that
    # growth as a leak and restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # Reuse freed arrays. Allocating each from the system doubles the cost of computing features.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def _create_worker_queue(size: int) -> LifoQueue[ProcessPoolExecutor | None]:
    """Return a queue of `size` idle workers, where None is a worker that has not started yet."""
    queue: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
    for _ in range(size):
        queue.put(None)
    return queue


# Each worker has its own executor, so that a worker crash fails only one job. A single worker runs
# all GPU jobs, because each process that initialises the GPU allocates much GPU memory.
_idle_cpu_workers = _create_worker_queue(cpu_count())
_idle_gpu_workers = _create_worker_queue(1)
_interrupted = threading.Event()


def run_function_in_worker(function_name: str, *arguments: Any, gpu: bool = False) -> Any:
    """Call `function_name` with `arguments` in a worker process, and return the result.

    `function_name` has the form `module:function`, with the module relative to stereodev. The
    function is passed by name, so that only the workers import the numerical libraries.
    """
    idle_workers = _idle_gpu_workers if gpu else _idle_cpu_workers
    worker = idle_workers.get()
    try:
        if not _interrupted.is_set():
            worker = worker or create_workers(1)
            return worker.submit(call_named_function, function_name, *arguments).result()
    except BrokenProcessPool as error:
        worker = None
        if "SIGINT" not in str(error):
            raise InputError(
                "This job's worker process died. If memory is short, use fewer --cores. "
                f"{RERUN_HINT}"
            ) from None
        _interrupted.set()
    finally:
        idle_workers.put(worker)
    raise InputError("Interrupted. Run the same command again to resume.")


def create_workers(count: int) -> ProcessPoolExecutor:
    """Return an executor of `count` single-threaded workers that exit when this process does."""
    return ProcessPoolExecutor(
        count, initializer=_initialize_worker, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
    )


def call_named_function(function_name: str, *arguments: Any) -> Any:
    return resolve_name(f"stereodev.{function_name}")(*arguments)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C, exit immediately without a traceback
    gc.set_threshold(20_000)  # imports and figures allocate many objects, but little garbage
    # Skip the interpreter's teardown, in which triton (imported by `torch.optim`) reports leaks.
    # Exit handlers run in reverse order, so the handlers of libraries and plug-ins still run.
    atexit.register(os._exit, 0)

    def monitor_parent_process() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=monitor_parent_process, daemon=True).start()
