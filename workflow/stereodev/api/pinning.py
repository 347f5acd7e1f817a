"""Pinning of plug-ins, so that every task of an in-memory study uses the same version of them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stereodev.api.worker_pool import WorkerPool
from stereodev.config.config import Config
from stereodev.plugins.auditing import FileRead
from stereodev.plugins.files import get_signature
from stereodev.plugins.fingerprints import (
    Fingerprints,
    fingerprint_snapshot,
    require_unchanged_entries,
)
from stereodev.plugins.pinning import Pin
from stereodev.plugins.references import list_plugins
from stereodev.plugins.snapshots import take_snapshot

# The version of each library at the time when this process imported it. In contrast, a `Pin`
# records the version that is currently on disk.
_imported_versions: dict[str, str] = {}


def create_pin(config: Config) -> Pin:
    """Snapshot and fingerprint the plug-ins of `config`, resolved in the working directory."""
    references = list_plugins(config.model_dump(include={"generators", "network"}))
    snapshots = {reference: take_snapshot(reference, Path.cwd()) for reference in references}
    data_files = list(map(str, config.plugin_files))
    fingerprints = {
        reference: fingerprint_snapshot(reference, snapshot, data_files)
        for reference, snapshot in snapshots.items()
    }
    return Pin(fingerprints, snapshots)


def list_stale_libraries(pin: Pin) -> list[str]:
    """List the libraries of `pin` whose imported version may differ from the version on disk."""
    for name, library in pin.libraries.items():
        if name not in sys.modules:
            _imported_versions[name] = library.version
        elif not library.is_editable:
            _imported_versions.setdefault(name, library.version)
    return [
        name
        for name, library in pin.libraries.items()
        if name != "stereodev" and _imported_versions.get(name) != library.version
    ]


class PinnedWorkerPool(WorkerPool):
    """A worker pool that runs each task with the plug-in versions recorded in `pin`.

    Files that a task reads and that the config does not declare are recorded in `undeclared_reads`.
    """

    def __init__(self, cores: int, preload_module: str, pin: Pin) -> None:
        super().__init__(cores, preload_module)
        self.pin = pin
        self.undeclared_reads: list[tuple[Path, FileRead]] = []

    def run_tasks[T](self, function: Callable[..., T], tasks: Iterable[tuple]) -> Iterator[T]:
        pinned_tasks = ((self.pin, function, *arguments) for arguments in tasks)
        for result, task_reads in super().run_tasks(_run_pinned_task, pinned_tasks):
            self.undeclared_reads += task_reads.items()
            yield result

    def complete_fingerprints(self) -> Fingerprints:
        """Return the plug-in fingerprints, extended with the data files in `undeclared_reads`.

        This makes `Study.save` store those files too.
        """
        paths = {str(path) for path, read in self.undeclared_reads if not read.is_import}
        if not paths:
            return self.pin.fingerprints
        return {
            reference: fingerprint_snapshot(reference, snapshot, [*self.pin.data, *paths])
            for reference, snapshot in self.pin.plugins.snapshots.items()
        }


@contextmanager
def create_worker_pool(cores: int, preload_module: str, pin: Pin | None) -> Iterator[WorkerPool]:
    """Yield a new worker pool that uses `cores` processes.

    If `pin` is not None, its plug-in versions are enforced in the workers and in this process.
    """
    if not pin:
        with WorkerPool(cores, preload_module) as pool:
            yield pool
        return
    with (
        PinnedWorkerPool(cores, preload_module, pin) as pinned_pool,
        pin.enforce_fingerprints(allow_undeclared=True) as local_reads,
    ):
        yield pinned_pool
    pinned_pool.undeclared_reads += local_reads.items()
    # Nothing is cached, so undeclared data files are allowed if they haven't changed.
    for path, read in pinned_pool.undeclared_reads:
        require_unchanged_entries({str(path): read.signature}, {str(path): get_signature(path)})


def _run_pinned_task[T](
    pin: Pin, function: Callable[..., T], *arguments: Any
) -> tuple[T, dict[Path, FileRead]]:
    with pin.enforce_fingerprints(allow_undeclared=True) as reads:
        return function(*arguments), reads
