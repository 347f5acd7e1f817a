"""Identify the versions of the libraries that plug-ins import, without importing them."""

import re
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from stereodev.plugins.files import combine_digests, hash_path, list_files

# Imports are found with a regular expression, because parsing every file of an editable library
# would take seconds.
IMPORT_STATEMENT = re.compile(rb"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))", re.M)


class Library(NamedTuple):
    version: str
    paths: list[Path]  # files or directories. `version` identifies their content
    is_editable: bool  # if true, `paths` are sources; otherwise they are RECORD files


def find_module_spec(name: str) -> ModuleSpec | None:
    """Find the top-level module `name` as a new process would, ignoring `sys.modules`."""
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def find_libraries(names: Iterable[str], user_directories: list[Path]) -> dict[str, Library]:
    """Return the libraries that provide the top-level modules `names`, keyed by module name.

    The result also includes the libraries that an editable library imports, transitively.
    """
    libraries, visited, pending = {}, set(sys.stdlib_module_names), list(names)
    while pending:
        if (name := pending.pop()) in visited:
            continue
        visited.add(name)
        if locations := _find_locations(name, user_directories):
            library = libraries[name] = _describe_library(name, locations)
            if library.is_editable and name != "stereodev":
                pending += _scan_imports(library.paths)
    return dict(sorted(libraries.items()))


def _find_locations(name: str, user_directories: list[Path]) -> list[Path]:
    if not (spec := find_module_spec(name)):
        return []
    locations = spec.submodule_search_locations or ([spec.origin] if spec.origin else [])
    paths = (Path(location).absolute() for location in locations)
    return [p for p in paths if p.exists() and p.parent.resolve() not in user_directories]


def _describe_library(name: str, locations: list[Path]) -> Library:
    records = [record for location in locations for record in _find_records(location)]
    if not records:  # an editable install, or a module on PYTHONPATH
        if any(map(Path.cwd().is_relative_to, locations)):  # exclude the study's results and logs
            files = (file for location in locations for file in list_files(location))
            locations = [file for file in files if file.suffix in (".py", ".so")]
        digest = combine_digests({str(i): hash_path(path) for i, path in enumerate(locations)})
        return Library(f"{_get_declared_version(name)} (source {digest[:12]})", locations, True)
    versions = [record.parent.stem.partition("-")[2] for record in records]
    version = " and ".join(dict.fromkeys(versions))
    # Builds from a directory or a repository can have different content with the same version
    # number.
    if any(record.with_name("direct_url.json").exists() for record in records):
        hashes = {str(i): _get_recorded_hashes(name, record) for i, record in enumerate(records)}
        version += f" (build {combine_digests(hashes)[:12]})"
    return Library(version, records, False)


def _find_records(location: Path) -> list[Path]:
    """Return the distributions' RECORD files that list the package or module at `location`.

    `importlib.metadata.packages_distributions` is not used, because it takes about a second.
    """
    entry = re.compile(rb"\n%b[/,]" % re.escape(location.name.encode()))
    for pattern in (f"{location.stem}-*", "*"):  # most distributions are named after their module
        candidates = location.parent.glob(f"{pattern}.dist-info/RECORD", case_sensitive=False)
        if records := [path for path in candidates if entry.search(b"\n" + path.read_bytes())]:
            return sorted(records)
    return []


def _get_recorded_hashes(name: str, record: Path) -> str:
    lines = record.read_text(encoding="utf-8").splitlines()
    prefixes = f"{name}/", f"{name}."
    return repr(sorted(line for line in lines if line.startswith(prefixes) and ".pyc," not in line))


def _get_declared_version(name: str) -> str:
    from importlib import metadata  # slow to import, and rarely needed

    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "unversioned"


def _scan_imports(locations: list[Path]) -> Iterator[str]:
    for path in (file for location in locations for file in list_files(location)):
        if path.suffix == ".py":
            for package, modules in IMPORT_STATEMENT.findall(path.read_bytes()):
                yield from re.findall(r"(?:^|,) *(\w+)", (package or modules).decode())
