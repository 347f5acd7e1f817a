"""Take snapshots: in-memory copies of a plug-in's source files that later edits don't affect."""

import hashlib
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import chain
from pathlib import Path

from stereodev.errors import InputError
from stereodev.imports import (
    find_reachable_files,
    list_import_stems,
    list_imported_files,
    parse_file,
)
from stereodev.plugins.references import find_plugin_file


@dataclass(frozen=True)
class Snapshot:
    path: Path  # the file that the plug-in reference names
    roots: list[Path]  # the directories that are searched for user modules
    sources: dict[Path, bytes]
    digests: dict[Path, str]  # the digests of `sources`, ignoring comments and docstrings


def take_snapshot(reference: str, study_directory: Path) -> Snapshot:
    path = find_plugin_file(reference, study_directory)
    roots = list(dict.fromkeys([path.parent, study_directory.resolve()]))
    sources, digests = {}, {}
    for file in sorted(list_user_files(path, roots)):
        sources[file], digests[file] = file.read_bytes(), hash_code(file)
        if file.read_bytes() != sources[file]:
            raise InputError(f"{file} changed while it was being read. Run again.")
    return Snapshot(path, roots, sources, digests)


def hash_code(path: Path) -> str:
    is_source = path.suffix == ".py"
    return parse_file(path)[0] if is_source else hashlib.sha256(path.read_bytes()).hexdigest()


def list_user_files(path: Path, roots: list[Path]) -> set[Path]:
    """List `path` and the files under `roots` that it imports transitively."""

    def list_dependencies(file: Path) -> list[Path]:
        # Importing from a package also runs the package's `__init__.py`.
        files = [parent / "__init__.py" for parent in file.parents if {*roots} & {*parent.parents}]
        if file.suffix == ".py":
            files += list_imported_files(file, roots)
            stems = chain.from_iterable(list_import_stems(file, roots))
            files += [Path(stem + suffix) for stem in stems for suffix in EXTENSION_SUFFIXES]
        return list(filter(Path.is_file, files))

    return find_reachable_files([path], list_dependencies)


def list_imported_names(snapshot: Snapshot) -> set[str]:
    """Return the top-level modules that the code in `snapshot` imports, excluding user modules."""
    names = {
        module.partition(".")[0]
        for path in snapshot.sources
        if path.suffix == ".py"
        for level, module, _ in parse_file(path)[1]
        if not level
    }
    return {name for name in names if not find_source(snapshot, name, snapshot.roots)}


def find_source(snapshot: Snapshot, name: str, directories: list[Path]) -> Path | None:
    """Return the path in `snapshot` of the module or regular package `name`, or None."""
    suffixes = ("/__init__.py", *EXTENSION_SUFFIXES, ".py")
    paths = (directory / f"{name}{suffix}" for directory in directories for suffix in suffixes)
    return next((path for path in paths if path in snapshot.sources), None)
