"""Compute fingerprints: JSON objects that identify a plug-in's code, data files and libraries.

The key `file` holds the name of the file that the reference points to. The keys `code` and `data`
map file names to digests, and `libraries` maps module names to versions. The file names don't
depend on the location of the study directory.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from os.path import normpath, relpath
from pathlib import Path
from typing import Any

from stereodev.errors import InputError
from stereodev.plugins.files import hash_path
from stereodev.plugins.libraries import find_libraries
from stereodev.plugins.references import expand_path, split_reference
from stereodev.plugins.snapshots import Snapshot, list_imported_names, take_snapshot

COMPILED_FORMAT_PATH = re.compile(rb"""["']([^"'\n]{1,200}\.(?:parquet|feather|h5|hdf5|nc))["']""")

type Fingerprint = dict[str, Any]
type Fingerprints = Mapping[str, Fingerprint]  # by reference


def fingerprint_plugin(reference: str, data_files: Sequence[str]) -> Fingerprint:
    """Return the fingerprint of the plug-in `reference` and its `data_files`.

    Relative paths are resolved against the working directory.
    """
    return fingerprint_snapshot(reference, take_snapshot(reference, Path.cwd()), data_files)


def fingerprint_snapshot(
    reference: str, snapshot: Snapshot, data_files: Sequence[str]
) -> Fingerprint:
    libraries = find_libraries(list_imported_names(snapshot), snapshot.roots)
    data_names = {*map(_get_data_name, [*data_files, *_find_named_data_files(snapshot)])}
    return {
        "file": get_code_name(snapshot.path, reference),
        "code": get_code_digests(snapshot, reference),
        "data": {name: hash_data_path(name) for name in sorted(data_names)},
        "libraries": {name: library.version for name, library in libraries.items()},
    }


def _find_named_data_files(snapshot: Snapshot) -> Iterator[str]:
    """Yield the existing Parquet, Feather, HDF5 and NetCDF files named in the code of `snapshot`.

    Compiled libraries read these formats without raising an audit event, so the file names are
    taken from string literals.
    """
    for path, source in snapshot.sources.items():
        for name in map(bytes.decode, COMPILED_FORMAT_PATH.findall(source)):
            candidates = (expand_path(name, directory) for directory in (Path.cwd(), path.parent))
            yield from (str(file) for file in candidates if file.is_file())


def get_code_digests(snapshot: Snapshot, reference: str) -> dict[str, str]:
    return dict(sorted((get_code_name(p, reference), d) for p, d in snapshot.digests.items()))


def get_code_name(path: Path, reference: str) -> str:
    """Return the key under which the source file `path` appears in the fingerprint of `reference`.

    For a file outside the study directory, the key starts with the same prefix as `reference`:
    `..`, `~` or `/`.
    """
    file_name = split_reference(reference)[0]
    if path.is_relative_to(Path.cwd()) or normpath(file_name).startswith("../"):
        return relpath(path)
    if file_name.startswith("~/") and path.is_relative_to(home := Path.home().resolve()):
        return f"~/{path.relative_to(home)}"
    return str(path)


def _get_data_name(name: str) -> str:
    path = Path(normpath(expand_path(name, Path.cwd())))
    return relpath(path) if path.is_relative_to(Path.cwd()) else normpath(name)


def hash_data_path(name: str) -> str:
    path = expand_path(name, Path.cwd())
    if not path.exists():
        raise InputError(f"plugin_files: there is no file or directory {path}.")
    if Path.cwd().is_relative_to(path.resolve()):
        raise InputError(
            f"plugin_files: {name} contains the study directory, and so its results. "
            "List the files or subdirectories that the plug-ins read."
        )
    try:
        return hash_path(path)
    except OSError as error:
        raise InputError(f"plugin_files: can't read {error.filename}: {error.strerror}.") from None


def merge_section(fingerprints: Fingerprints, section: str) -> dict[str, str]:
    """Merge the mapping `section` (`code`, `data` or `libraries`) of all `fingerprints`."""
    entries = (
        entry for fingerprint in fingerprints.values() for entry in fingerprint[section].items()
    )
    return dict(sorted(entries))


def list_differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    return (name for name in sorted({*old, *new}) if old.get(name) != new.get(name))


def require_unchanged_entries(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> None:
    if names := list(list_differences(expected, actual)):
        raise InputError(
            f"{', '.join(names)} changed during the run. Run again to use the current version."
        )
