"""Copies of a study's plug-ins, stored as in-memory snapshots or as a `plugins.zip` archive."""

import weakref
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, cast

from stereodev.errors import InputError
from stereodev.plugins.archive import ARCHIVE_NAME, write_plugin_archive
from stereodev.plugins.files import hash_path
from stereodev.plugins.fingerprints import Fingerprints, merge_section
from stereodev.plugins.loading import PluginSet
from stereodev.plugins.references import expand_path
from stereodev.plugins.snapshots import hash_code
from stereodev.plugins.stored import PluginArchive


class PluginCopy(Protocol):
    """A copy of the plug-in versions that a study used.

    Pickling a copy stores its zip archive, which includes the plug-ins' data files.
    """

    fingerprints: Fingerprints

    def load_plugins(self) -> PluginSet: ...

    def get_archive_bytes(self) -> bytes:
        """Return the content of `plugins.zip`."""


class ArchivedPlugins:
    """Plug-ins stored in a zip archive. `source` is the archive's path or its content as bytes."""

    def __init__(self, source: Path | bytes) -> None:
        # An open file remains readable after a later run has replaced it.
        self._stream = BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        weakref.finalize(self, self._stream.close)
        file = BytesIO(source) if isinstance(source, bytes) else source
        self._archive = PluginArchive(cast(Path, file))  # ZipFile also opens a stream
        self.fingerprints = self._archive.fingerprints

    def __reduce__(self) -> tuple[Any, ...]:
        return ArchivedPlugins, (self.get_archive_bytes(),)

    def load_plugins(self) -> PluginSet:
        return self._archive.extract_plugins()

    def get_archive_bytes(self) -> bytes:
        self._stream.seek(0)
        return self._stream.read()


class SnapshotPlugins:
    """The plug-ins of an in-memory study, whose code is held in memory as snapshots.

    Their data files remain on disk.
    """

    def __init__(self, fingerprints: Fingerprints, plugins: PluginSet) -> None:
        self.fingerprints, self._plugins = fingerprints, plugins

    def __reduce__(self) -> tuple[Any, ...]:
        return ArchivedPlugins, (self.get_archive_bytes(),)

    def load_plugins(self) -> PluginSet:
        return self._plugins

    def get_archive_bytes(self) -> bytes:
        directory = self._plugins.directory
        if names := list_changed_files(self.fingerprints, "data", directory):
            raise InputError(
                f"{', '.join(names)} in {directory} changed after the study ran, so its plug-ins "
                "can't be stored. Restore the previous version, or run the study again."
            )
        with TemporaryDirectory() as temporary_directory, chdir(directory):
            path = Path(temporary_directory, ARCHIVE_NAME)
            write_plugin_archive(path, self.fingerprints, self._plugins.snapshots)
            return path.read_bytes()


def list_changed_files(fingerprints: Fingerprints, section: str, directory: Path) -> list[str]:
    """List the files in `directory` that are missing or differ from their `fingerprints`.

    `section` selects the files to check, and is "code" or "data".
    """
    hash_content = hash_code if section == "code" else hash_path
    return [
        name
        for name, digest in merge_section(fingerprints, section).items()
        if not (path := expand_path(name, directory)).exists() or hash_content(path) != digest
    ]
