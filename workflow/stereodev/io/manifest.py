"""The manifest that lists the files of a stored study, in the current and in legacy formats."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stereodev.io.paths import get_published_name, write_file_atomically

MANIFEST = "manifest.json"


class ManifestEntry(NamedTuple):
    source: str  # the cached file, relative to the cache directory
    sha256: str
    checksum: int | None = None  # from the record of the job that wrote `source`


class Manifest(NamedTuple):
    settings: dict[str, Any]
    files: dict[str, ManifestEntry]  # by path, relative to the results directory


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest in `directory`, falling back to the legacy format.

    If there is no readable manifest in either format, return an empty manifest.
    """
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        stored = json.loads((directory / MANIFEST).read_bytes())
        files = {name: ManifestEntry(**entry) for name, entry in dict(stored["files"]).items()}
        return Manifest(dict(stored["settings"]), files)
    return _read_legacy_manifests(directory)


def _read_legacy_manifests(directory: Path) -> Manifest:
    """Merge the manifests of formats 1 to 3, which have a file stamps/RULE.json for each rule."""
    files = {}
    for path in sorted(directory.glob("stamps/*.json")):
        with suppress(ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            for name, sha256 in dict(stored["files"]).items():
                source = f"{stored['folder']}/{name}"
                files[get_published_name(name)] = ManifestEntry(source, sha256)
    return Manifest({}, files)


def write_manifest(directory: Path, manifest: Manifest) -> None:
    files = {name: entry._asdict() for name, entry in manifest.files.items()}
    content = json.dumps({"settings": manifest.settings, "files": files}, indent=1)
    write_file_atomically(directory / MANIFEST, content.encode())


def read_digests(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each file that the manifest in `directory` lists, by path."""
    return {name: entry.sha256 for name, entry in read_manifest(directory).files.items()}
