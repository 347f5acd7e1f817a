"""Content digests of files and directories, cached by file metadata."""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

# File systems round timestamps, so a file that changed within this interval can change again
# without a change in its metadata.
TIMESTAMP_RESOLUTION_NS = 2 * 10**9

type Signature = tuple[int, ...]


class FileState(NamedTuple):
    signature: Signature
    digest: str


_cached_states: dict[Path, FileState] = {}


def get_signature(path: Path) -> Signature:
    """Return the inode, size, mtime and ctime of `path`, or () if `stat` fails.

    The ctime changes on every write, even if the content and the mtime are restored.
    """
    try:
        stat = path.stat()
    except OSError:
        return ()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def read_file_state(path: Path) -> FileState:
    signature, now = get_signature(path), time.time_ns()
    if (cached := _cached_states.get(path)) and cached.signature == signature:
        return cached
    with path.open("rb") as file:
        state = FileState(signature, hashlib.file_digest(file, "sha256").hexdigest())
    if signature and now - signature[-1] > TIMESTAMP_RESOLUTION_NS:
        _cached_states[path] = state
    return state


def list_files(path: Path) -> list[Path]:
    """Return `[path]` for a file, or the sorted files under `path` for a directory.

    Hidden files, hidden directories and `__pycache__` directories are skipped.
    """
    files = [path]
    for directory, subdirectories, names in os.walk(path, followlinks=True):
        subdirectories[:] = [n for n in subdirectories if n[0] != "." and n != "__pycache__"]
        files += [Path(directory, name) for name in names if name[0] != "."]
    return sorted(filter(Path.is_file, files))


def combine_digests(digests: dict[str, str]) -> str:
    """Combine `digests`, which maps relative file names to digests, into one digest.

    The key `.` denotes a single file, whose digest is returned unchanged.
    """
    return digests.get(".") or hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


def hash_path(path: Path) -> str:
    """Hash the content of a file, or the names and content of the files in a directory."""
    return combine_digests(
        {
            file.relative_to(path).as_posix(): read_file_state(file).digest
            for file in list_files(path)
        }
    )
