"""Verify that a job's code, data files and libraries match the recorded fingerprints."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import groupby
from os.path import relpath
from pathlib import Path
from typing import Any

from stereodev.errors import InputError
from stereodev.plugins.auditing import FileRead, record_reads, select_user_reads
from stereodev.plugins.files import FileState, list_files, read_file_state
from stereodev.plugins.fingerprints import (
    Fingerprints,
    get_code_digests,
    hash_data_path,
    merge_section,
    require_unchanged_entries,
)
from stereodev.plugins.importing import editable_libraries
from stereodev.plugins.libraries import Library, find_libraries
from stereodev.plugins.loading import PluginSet, activate_plugins
from stereodev.plugins.references import expand_path, is_reference
from stereodev.plugins.snapshots import Snapshot, take_snapshot

# If a directory has more undeclared files than this, the error message lists the directory instead.
MAX_LISTED_FILES = 5


class Pin:
    """A set of plug-ins whose code has been verified against `fingerprints`.

    The code runs from in-memory snapshots. Data files and libraries are read from disk, so they are
    verified before and after each job.
    """

    def __init__(self, fingerprints: Fingerprints, snapshots: dict[str, Snapshot]) -> None:
        self.fingerprints, self.plugins = fingerprints, PluginSet(snapshots, Path.cwd())
        self.data = merge_section(fingerprints, "data")
        self.libraries = self._find_libraries()
        self._library_paths = [path for lib in self.libraries.values() for path in lib.paths]
        self._editable_names = {name for name, lib in self.libraries.items() if lib.is_editable}
        self._states: dict[str, FileState] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle to one shared instance per process, so that each plug-in file runs once."""
        return _get_pin, (self.fingerprints, self.plugins.snapshots)

    @contextmanager
    def enforce_fingerprints(
        self, allow_undeclared: bool = False
    ) -> Iterator[dict[Path, FileRead]]:
        """Activate the snapshots, and verify the data files and libraries on entry and on exit.

        On exit, the yielded dictionary is filled with the reads of undeclared files. These reads
        raise an InputError unless `allow_undeclared` is true.
        """
        states = self._verify_files()
        editable_libraries.update(self._editable_names)
        undeclared: dict[Path, FileRead] = {}
        search_path = list(sys.path)
        try:
            with activate_plugins(self.plugins), record_reads() as reads:
                yield undeclared
        finally:  # also after an exception, which a changed file may have caused
            undeclared |= self._select_undeclared_reads(reads, states)
            try:
                require_unchanged_entries(states, self._read_file_states())
                _reject_undeclared_imports(undeclared, allow_undeclared)
                if undeclared and not allow_undeclared:
                    raise InputError(_describe_undeclared_reads(undeclared, list(self.data)))
            except InputError:
                sys.path[:] = search_path
                self._unload_modules(undeclared)
                raise

    def _verify_files(self) -> dict[str, FileState]:
        """Verify the data files and libraries against the fingerprints, and return their states.

        The comparison is skipped if no file has changed since the previous call.
        """
        if (states := self._read_file_states()) != self._states:
            versions = {name: lib.version for name, lib in self._find_libraries().items()}
            require_unchanged_entries(merge_section(self.fingerprints, "libraries"), versions)
            require_unchanged_entries(self.data, {name: hash_data_path(name) for name in self.data})
            self._states = states
        return states

    def _find_libraries(self) -> dict[str, Library]:
        libraries: dict[str, Library] = {}
        for reference, snapshot in self.plugins.snapshots.items():
            libraries |= find_libraries(self.fingerprints[reference]["libraries"], snapshot.roots)
        return libraries

    def _read_file_states(self) -> dict[str, FileState]:
        paths = [expand_path(name, self.plugins.directory) for name in self.data]
        paths += self._library_paths
        return {str(file): read_file_state(file) for path in paths for file in list_files(path)}

    def _select_undeclared_reads(
        self, reads: dict[Path, FileRead], states: dict[str, FileState]
    ) -> dict[Path, FileRead]:
        snapshots = self.plugins.snapshots.values()
        sources = [path for snapshot in snapshots for path in snapshot.sources]
        # An inode identifies a declared file under any path, such as that of a symbolic link.
        signatures = {state.signature for state in states.values()}
        return select_user_reads(
            {
                path: read
                for path, read in reads.items()
                if read.is_import or not (read.signature in signatures or path in sources)
                if not any(map(path.is_relative_to, self._library_paths))
            }
        )

    def _unload_modules(self, undeclared: dict[Path, FileRead]) -> None:
        """Remove editable libraries and `undeclared` files from `sys.modules`, and clear `_pins`.

        These modules may hold content that does not match the fingerprints.
        """
        _pins.clear()
        names = self._editable_names - {"stereodev"}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            is_undeclared = isinstance(file, str) and Path(file).resolve() in undeclared
            if is_undeclared or name.partition(".")[0] in names:
                del sys.modules[name]


_pins: dict[tuple[Path, str], Pin] = {}


def pin_plugins(fingerprints: Fingerprints) -> AbstractContextManager[object]:
    """Return a context that raises InputError if user code or data differ from `fingerprints`."""
    return _get_pin(fingerprints).enforce_fingerprints() if fingerprints else nullcontext()


def _get_pin(fingerprints: Fingerprints, snapshots: dict[str, Snapshot] | None = None) -> Pin:
    if (key := (Path.cwd(), json.dumps(fingerprints, sort_keys=True))) not in _pins:
        _pins[key] = Pin(fingerprints, snapshots or take_verified_snapshots(fingerprints))
    return _pins[key]


def take_verified_snapshots(fingerprints: Fingerprints) -> dict[str, Snapshot]:
    snapshots = {reference: take_snapshot(reference, Path.cwd()) for reference in fingerprints}
    for reference, snapshot in snapshots.items():
        require_unchanged_entries(
            fingerprints[reference]["code"], get_code_digests(snapshot, reference)
        )
    return snapshots


def _reject_undeclared_imports(undeclared: dict[Path, FileRead], allow_external: bool) -> None:
    for path, read in undeclared.items():
        is_allowed = allow_external and not path.is_relative_to(Path.cwd())
        if read.is_import and is_reference(read.plugin_name) and not is_allowed:
            raise InputError(
                f"{read.plugin_name} imports {path} in a way that hides its edits, such as "
                "sys.path or importlib. Import it from the study directory, as in "
                "`from lib import helpers`, or with an import statement from PYTHONPATH."
            )


def _describe_undeclared_reads(undeclared: dict[Path, FileRead], declared: list[str]) -> str:
    plugin_names = ", ".join(dict.fromkeys(read.plugin_name for read in undeclared.values()))
    names = list(map(_format_path, _group_paths_by_directory(undeclared)))
    return (
        f"{plugin_names} read {', '.join(names)}, which `plugin_files` doesn't list, so an edit "
        "would not rerun the study. Set this in the config and rerun:\n"
        f"plugin_files: {json.dumps([*declared, *names], ensure_ascii=False)}"
    )


def _group_paths_by_directory(paths: Iterable[Path]) -> Iterator[Path]:
    paths = sorted(paths, key=lambda path: (path.parent, path.name))
    for directory, group in groupby(paths, lambda path: path.parent):
        files = list(group)
        # Declaring a directory also covers files that are added to it later.
        is_grouped = len(files) > MAX_LISTED_FILES or directory.is_relative_to(Path.cwd())
        is_grouped &= not Path.cwd().is_relative_to(directory)
        yield from [directory] if is_grouped else files


def _format_path(path: Path) -> str:
    return relpath(path) if path.is_relative_to(Path.cwd().parent) else str(path)
