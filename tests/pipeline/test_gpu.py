"""Tests of CUDA device validation and of the GPU worker process. No test needs a GPU."""

import os
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from stereodev.errors import InputError
from stereodev.pipeline import workers
from stereodev.training.devices import validate_device


def test_validate_device_rejects_available_gpu_that_cannot_compute(monkeypatch):
    def raise_kernel_error(*_, **__):
        warnings.warn("Found GPU0 of capability 3.5.\n  It is too old.", stacklevel=1)
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", raise_kernel_error)
    validate_device.cache_clear()
    with pytest.raises(InputError, match=r"no kernel image is available\).*3.5. It is too old.$"):
        validate_device("cuda")


def test_gpu_jobs_run_in_one_dedicated_worker_process(monkeypatch):
    def get_pid(_):
        time.sleep(0.05)  # so that the jobs overlap
        return os.getpid()

    def get_worker_pid(gpu):
        return workers.run_function_in_worker("anything", gpu=gpu)

    monkeypatch.setattr(workers, "call_named_function", get_pid)
    with ThreadPoolExecutor(4) as executor:
        gpu_pids = set(executor.map(get_worker_pid, [True] * 8))
    assert len(gpu_pids) == 1
    assert get_worker_pid(False) not in gpu_pids
