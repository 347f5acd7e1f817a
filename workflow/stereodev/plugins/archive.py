"""Write `plugins.zip`, which stores the code and data files of a study's plug-ins."""

import hashlib
import io
import json
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from stereodev.plugins.files import combine_digests, list_files
from stereodev.plugins.fingerprints import (
    Fingerprints,
    get_code_name,
    merge_section,
    require_unchanged_entries,
)
from stereodev.plugins.pinning import take_verified_snapshots
from stereodev.plugins.references import expand_path
from stereodev.plugins.snapshots import Snapshot

ARCHIVE_NAME = "plugins.zip"
FINGERPRINTS_MEMBER = "fingerprints.json"
FILES_PREFIX = "files/"
CHUNK_BYTES = 1 << 20


def get_portable_name(name: str) -> str:
    """Convert the file name `name` to a relative path that stays inside the study directory.

    A name that starts with `..`, `~` or `/` is mapped to a subdirectory of `external/`.
    """
    parts = PurePosixPath(name).parts
    if depth := parts.count(".."):
        return "/".join(["external", f"parent-{depth}", *parts[depth:]])
    if parts[0] == "~" or name.startswith("/"):
        return "/".join(["external", "home" if parts[0] == "~" else "root", *parts[1:]])
    return name


def write_plugin_archive(
    path: Path, fingerprints: Fingerprints, snapshots: dict[str, Snapshot] | None = None
) -> None:
    """Write a deterministic zip file, or raise InputError if a file differs from `fingerprints`.

    The code comes from `snapshots` if they are given, and otherwise from the current files.
    """
    sources = {
        get_portable_name(get_code_name(file, reference)): source
        for reference, snapshot in (snapshots or take_verified_snapshots(fingerprints)).items()
        for file, source in snapshot.sources.items()
    }
    try:
        with ZipFile(path, "w") as archive:
            index = json.dumps(fingerprints, indent=1, sort_keys=True).encode()
            _write_member(archive, FINGERPRINTS_MEMBER, io.BytesIO(index))
            digests = _write_data_files(archive, merge_section(fingerprints, "data"))
            for name in sorted(sources.keys() - digests.keys()):
                _write_member(archive, FILES_PREFIX + name, io.BytesIO(sources[name]))
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _write_data_files(archive: ZipFile, expected_digests: dict[str, str]) -> dict[str, str]:
    """Write the data files named in `expected_digests` to `archive`, and verify their digests.

    Return the digest of each written file, keyed by its portable name.
    """
    written_digests: dict[str, str] = {}
    for name, expected_digest in expected_digests.items():
        root, digests = expand_path(name, Path.cwd()), {}
        for file in list_files(root):
            relative_name = file.relative_to(root).as_posix()
            member = str(PurePosixPath(get_portable_name(name), relative_name))
            if member not in written_digests:
                with file.open("rb") as stream:
                    written_digests[member] = _write_member(archive, FILES_PREFIX + member, stream)
            digests[relative_name] = written_digests[member]
        require_unchanged_entries({name: expected_digest}, {name: combine_digests(digests)})
    return written_digests


def _write_member(archive: ZipFile, name: str, stream: IO[bytes]) -> str:
    info, digest = ZipInfo(name), hashlib.sha256()  # `ZipInfo` defaults to a constant date
    info.compress_type, info.external_attr = ZIP_DEFLATED, 0o644 << 16
    with archive.open(info, "w", force_zip64=True) as member:
        while chunk := stream.read(CHUNK_BYTES):
            digest.update(chunk)
            member.write(chunk)
    return digest.hexdigest()
