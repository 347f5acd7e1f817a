import compileall
import ctypes
import gc
import os
import platform
from pathlib import Path

import pytest
from hypothesis import settings

# Use one thread per process, since xdist uses every core. Set this before NumPy is imported.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# Tune the garbage collector and the allocator as `stereodev.pipeline.workers` does for its workers.
gc.set_threshold(20_000)
if platform.libc_ver()[0] == "glibc":
    M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 128 << 20)

# Use the same examples on every run, and no deadline, which a busy machine could exceed.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Compile the modules in `workflow/` to bytecode before the tests start.

    If PYTHONDONTWRITEBYTECODE is set, every subprocess would otherwise compile them again.
    """
    compileall.compile_dir(Path(__file__).parents[1] / "workflow", quiet=2)


@pytest.fixture(autouse=True)
def unfreeze_objects():
    """Undo any `gc.freeze` call of an earlier test.

    Frozen objects are invisible to the garbage collector's reference queries, which Hypothesis
    uses.
    """
    gc.unfreeze()


@pytest.fixture
def lazy_tables(monkeypatch):
    """Make a study with plug-ins compute each table on first access, like a study without plug-ins.

    `stereodev.run` otherwise computes all tables while the plug-ins are pinned, which takes longer
    than training a small network. Use this only if the test reads no table that runs a plug-in.
    """
    monkeypatch.setattr("stereodev.api.tables.LazyTables.compute_all_tables", lambda _: None)


@pytest.fixture(autouse=True)
def restore_editable_libraries():
    """Restore the process-wide set `editable_libraries` after each test.

    A leaked name such as `helper` changes how a later test's module of that name is imported.
    """
    # Imported here, so that NumPy can't be imported before the thread counts are set.
    from stereodev.plugins.importing import editable_libraries

    original_names = set(editable_libraries)
    yield
    editable_libraries.intersection_update(original_names)
