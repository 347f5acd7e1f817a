import os

import pytest

from stereodev.api.worker_pool import WorkerPool
from stereodev.errors import InputError


@pytest.mark.parametrize(("cores", "task_counts"), [(1, [3]), (2, [0, 2]), (3, [3, 40])])
def test_run_tasks_runs_each_task_once_and_uses_the_calling_process(cores, task_counts):
    with WorkerPool(cores, "json") as pool:
        for task_count in task_counts:
            tasks = [(index,) for index in range(task_count)]
            results = list(pool.run_tasks(lambda index: (index, os.getpid()), tasks))
            assert sorted(index for index, _ in results) == list(range(task_count))
            local_count = sum(process_id == os.getpid() for _, process_id in results)
            assert min(task_count, 1) <= local_count <= max(task_count - (cores - 1), 0)


def test_run_tasks_propagates_worker_exception():
    with WorkerPool(2, "json") as pool, pytest.raises(ZeroDivisionError):
        list(pool.run_tasks(lambda divisor: 1 / divisor, [(1,), (0,)]))


def test_pool_raises_input_error_when_worker_exits():
    parent_id = os.getpid()
    with pytest.raises(InputError, match="fewer `cores`"), WorkerPool(2, "json") as pool:
        list(pool.run_tasks(lambda: os.getpid() == parent_id or os._exit(1), [(), ()]))
