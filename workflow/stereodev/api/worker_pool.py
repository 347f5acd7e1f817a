"""Distributing the tasks of an in-memory study over this process and worker processes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from importlib import import_module
from typing import Self

from stereodev.errors import InputError
from stereodev.pipeline.workers import create_workers


class WorkerPool:
    """A pool that runs tasks in the calling process and in `cores - 1` worker processes.

    The workers start to import `preload_module` as soon as the pool is created.
    """

    def __init__(self, cores: int, preload_module: str) -> None:
        self.cores = cores
        self._executor = create_workers(cores - 1) if cores > 1 else None
        for _ in range(cores - 1):
            self._submit_task(_preload_module, preload_module)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise InputError(
                f"A worker process died, possibly out of memory, with cores={self.cores}. "
                "Try fewer `cores`."
            )

    def run_tasks[T](self, function: Callable[..., T], tasks: Iterable[tuple]) -> Iterator[T]:
        """Yield `function(*arguments)` for each tuple in `tasks`, in order of completion."""
        pending = deque(tasks)
        submitted: set[Future[T]] = set()
        while pending or submitted:
            while len(submitted) < self._get_submission_limit(len(pending)):
                submitted.add(self._submit_task(function, *pending.pop()))
            if pending:
                yield function(*pending.popleft())
            completed, submitted = wait(submitted, 0 if pending else None, FIRST_COMPLETED)
            yield from (future.result() for future in completed)

    def _get_submission_limit(self, pending_count: int) -> int:
        """Return the maximum number of unfinished tasks that may be submitted to the workers.

        `pending_count` is the number of unassigned tasks. The calling process runs the last task.
        While `pending_count` exceeds `cores`, each worker has one running task and one queued task.
        """
        tasks_per_worker = 0 if pending_count <= 1 else 1 if pending_count <= self.cores else 2
        return tasks_per_worker * (self.cores - 1)

    def _submit_task[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        assert self._executor
        return self._executor.submit(function, *arguments)


def _preload_module(name: str) -> None:
    import_module(name)  # not returned, since a module can't be pickled
