"""Record the files that user code reads, with an audit hook."""

import os
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

from stereodev.plugins.files import Signature, get_signature

PACKAGE = Path(__file__).parents[1]
EVENTS = {"open", "os.rename", "tempfile.mkdtemp", "ctypes.dlopen", "sqlite3.connect"}
SYSTEM_DIRECTORIES = (
    *("/dev", "/proc", "/sys", "/etc", "/usr", "/lib", "/lib64", "/bin", "/var/cache", "/nix"),
    *("/System", "/Library", "~/Library/Caches", "~/Library/Fonts"),
    *("~/.cache", "~/.config", "~/.local", "~/.fonts", "~/.matplotlib", "~/.triton"),
)
# Libraries keep their caches and preferences in the directories that these variables name.
DIRECTORY_VARIABLES = (
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR"),
    *("TORCH_HOME", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "HF_HOME"),
)


class FileRead(NamedTuple):
    plugin_name: str
    signature: Signature  # the file's metadata when it was first read
    is_import: bool


_reads: dict[Path, FileRead] | None = None
_plugin_name: str | None = None
_written_paths: set[Path] = set()


@contextmanager
def record_reads() -> Iterator[dict[Path, FileRead]]:
    """Yield a dictionary that records each file that is read inside `attribute_reads_to_plugin`."""
    global _reads
    _install_audit_hook()
    previous, _reads = _reads, {}
    try:
        yield _reads
    finally:
        _reads = previous


@contextmanager
def attribute_reads_to_plugin(plugin_name: str) -> Iterator[None]:
    """Attribute the file reads within the context to `plugin_name`."""
    global _plugin_name
    previous, _plugin_name = _plugin_name, plugin_name
    try:
        yield
    finally:
        _plugin_name = previous


def select_user_reads(reads: dict[Path, FileRead]) -> dict[Path, FileRead]:
    """Filter `reads`, removing system files, installed libraries' files and deleted files."""
    if not reads:
        return {}
    names = [*SYSTEM_DIRECTORIES, *filter(None, map(os.environ.get, DIRECTORY_VARIABLES))]
    names += [sys.prefix, sys.base_prefix, site.getusersitepackages(), str(PACKAGE)]
    names += [os.path.dirname(os.__file__), *filter(_has_distributions, sys.path)]  # noqa: PTH120
    directories = {Path(name).expanduser().absolute() for name in names}
    directories |= {directory.resolve() for directory in directories}
    directories -= {Path.cwd(), *Path.cwd().parents}
    prefixes = tuple(f"{directory}{os.sep}" for directory in directories)
    return {
        path: read
        for path, read in reads.items()
        if not str(path).startswith(prefixes) and path.is_file()
    }


@cache
def _has_distributions(directory: str) -> bool:
    return any(Path(directory).glob("*.dist-info"))


@cache
def _install_audit_hook() -> None:
    def handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        # At interpreter shutdown, all of these global variables are None.
        if _plugin_name and _reads is not None and event in EVENTS:
            with suppress(TypeError, ValueError, OSError):  # a file descriptor or an invalid path
                _record_event(event, arguments, _plugin_name, _reads)

    sys.addaudithook(handle_audit_event)


def _record_event(
    event: str, arguments: tuple[Any, ...], plugin_name: str, reads: dict[Path, FileRead]
) -> None:
    name = os.fsdecode(arguments[event == "os.rename"])
    path = Path(os.path.abspath(name))  # noqa: PTH100 (it also removes `..`)
    if path in reads:
        return
    flags = arguments[2] if event == "open" else os.O_RDONLY
    is_import = path.parent.name == "__pycache__" or path.suffix == ".pyc"
    if is_import:  # Python tries a module's bytecode first, whether or not it exists
        path = Path(source_from_cache(str(path)))
    elif (
        event in ("os.rename", "tempfile.mkdtemp")
        or flags & os.O_TRUNC
        or (not path.exists() and (flags & os.O_CREAT or event == "sqlite3.connect"))
    ):
        _written_paths.add(path)
    if not flags & os.O_WRONLY and _written_paths.isdisjoint([path, *path.parents]):
        reads.setdefault(path, FileRead(plugin_name, get_signature(path), is_import))
