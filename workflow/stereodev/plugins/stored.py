"""Read and extract the `plugins.zip` archive of a stored study."""

import atexit
import json
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from stereodev.errors import InputError
from stereodev.plugins.archive import (
    ARCHIVE_NAME,
    FILES_PREFIX,
    FINGERPRINTS_MEMBER,
    get_portable_name,
)
from stereodev.plugins.files import hash_path
from stereodev.plugins.fingerprints import Fingerprints, merge_section
from stereodev.plugins.loading import PluginSet
from stereodev.plugins.snapshots import hash_code, take_snapshot

_extracted_plugins: dict[str, PluginSet] = {}  # by the JSON of the fingerprints


class PluginArchive:
    """A reader of the `plugins.zip` archive at `path`.

    The file is kept open, so it remains readable if a later run replaces it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._wrap_errors():
            self._zip = ZipFile(path)
            weakref.finalize(self, self._zip.close)
            self.fingerprints: Fingerprints = json.loads(self._zip.read(FINGERPRINTS_MEMBER))

    def read_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the portable name and the content of each code and data file."""
        with self._wrap_errors():
            for name in self._zip.namelist():
                if name.startswith(FILES_PREFIX):
                    yield name.removeprefix(FILES_PREFIX), self._zip.read(name)

    def extract_plugins(self) -> PluginSet:
        """Extract the plug-ins to a temporary study directory that is deleted at exit."""
        if (key := json.dumps(self.fingerprints)) not in _extracted_plugins:
            with self._wrap_errors():
                directory = self._extract_files()
            snapshots = {
                reference: take_snapshot(f"{_get_extracted_name(fingerprint['file'])}:", directory)
                for reference, fingerprint in self.fingerprints.items()
            }
            _extracted_plugins[key] = PluginSet(snapshots, directory)
        return _extracted_plugins[key]

    def _extract_files(self) -> Path:
        code, data = (merge_section(self.fingerprints, section) for section in ("code", "data"))
        depths = {Path(name).parts.count("..") for name in code | data} - {0}
        root = Path(tempfile.mkdtemp(prefix="stereodev-plugins-")).resolve()
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        directory = root.joinpath(*["parent"] * max(depths, default=0), FILES_PREFIX)
        self._zip.extractall(directory.parent)
        for hash_content, digests in ((hash_code, code), (hash_path, data)):
            for name, digest in digests.items():
                if hash_content(directory / get_portable_name(name)) != digest:
                    raise ValueError(f"{name} does not match its fingerprint")
        for depth in depths:  # so that paths such as ../params.json resolve
            external = directory / get_portable_name("../" * depth)
            shutil.copytree(external, directory.parents[depth - 1], dirs_exist_ok=True)
        return directory

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError, zlib.error) as error:
            raise InputError(
                f"{self.path} is corrupted or was edited ({error}). Run the workflow to rebuild it."
            ) from None


def open_plugin_archive(results_directory: Path) -> PluginArchive | None:
    path = results_directory / ARCHIVE_NAME
    return PluginArchive(path) if path.is_file() else None


def _get_extracted_name(name: str) -> str:
    return name if name.startswith("../") else get_portable_name(name)
