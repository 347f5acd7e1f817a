"""Load a plug-in's function or class, and provide the context in which it is called."""

import site
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from stereodev.config.base import get_plugin_name
from stereodev.errors import InputError
from stereodev.plugins.auditing import PACKAGE, attribute_reads_to_plugin
from stereodev.plugins.importing import SnapshotImporter, SnapshotPackage
from stereodev.plugins.references import split_reference
from stereodev.plugins.snapshots import Snapshot, take_snapshot

LIBRARY_PREFIXES = (sys.prefix, sys.base_prefix, site.getusersitepackages(), str(PACKAGE), "<")


class PluginSet:
    """Plug-in snapshots, keyed by reference, and the working directory in which their code runs.

    Each plug-in file is executed at most once.
    """

    def __init__(self, snapshots: dict[str, Snapshot], directory: Path) -> None:
        self.snapshots, self.directory = snapshots, directory
        self._importers: dict[Path, SnapshotImporter] = {}
        self._modules: dict[Path, ModuleType] = {}

    @contextmanager
    def enter_context(self, reference: str) -> Iterator[None]:
        """Change to `self.directory`, and expose the modules of the plug-in `reference`."""
        importer = self._importers[self.snapshots[reference].path]
        with chdir(self.directory), importer.expose_modules():
            yield

    def load_reference(self, reference: str) -> Any:
        snapshot, attribute = self.snapshots[reference], split_reference(reference)[1]
        if snapshot.path not in self._modules:
            importer = self._importers[snapshot.path] = SnapshotPackage(snapshot).__importer__
            weakref.finalize(self, importer.unload_modules)
            with run_user_code(reference, self):
                self._modules[snapshot.path] = importer.execute_plugin()
        if not callable(plugin := getattr(self._modules[snapshot.path], attribute, None)):
            raise InputError(
                f"{reference}: {snapshot.path.name} has no function or class `{attribute}`."
            )
        return plugin


# Where plug-ins are loaded from: a function that returns a `PluginSet`, or a study directory whose
# current files are read.
# None selects the active `PluginSet`, or the working directory if none is active.
type PluginSource = Callable[[], PluginSet] | Path | None

_active_plugins: PluginSet | None = None
_plugin_sets: dict[tuple[Path, str], PluginSet] = {}


@contextmanager
def activate_plugins(plugins: PluginSet) -> Iterator[None]:
    global _active_plugins
    previous, _active_plugins = _active_plugins, plugins
    try:
        yield
    finally:
        _active_plugins = previous


def _get_plugin_set(reference: str, source: PluginSource = None) -> PluginSet:
    if callable(source):
        return source()
    if _active_plugins and not source:
        return _active_plugins
    source = source or Path.cwd()
    key, snapshots = (source, reference), {reference: take_snapshot(reference, source)}
    if key not in _plugin_sets or _plugin_sets[key].snapshots != snapshots:
        _plugin_sets[key] = PluginSet(snapshots, source)
    return _plugin_sets[key]


class LoadedPlugin(NamedTuple):
    value: Any  # the function or class
    name: str
    plugins: PluginSet | None = None  # None if the plug-in was passed as an object, not a reference

    def enter_context(self) -> AbstractContextManager[None]:
        """Return the context manager inside which `self.value` must be called."""
        return run_user_code(self.name, self.plugins)


def load_plugin(plugin: Any, source: PluginSource = None) -> LoadedPlugin:
    """Load `plugin` from `source` if it is a reference string, or else wrap it unchanged."""
    if not isinstance(plugin, str):
        return LoadedPlugin(plugin, get_plugin_name(plugin))
    plugins = _get_plugin_set(plugin, source)
    return LoadedPlugin(plugins.load_reference(plugin), plugin, plugins)


def reload_plugin(plugin: LoadedPlugin) -> LoadedPlugin:
    """Execute the files of `plugin` again, without changing the cache of `load_plugin`."""
    assert plugin.plugins
    copy = PluginSet(plugin.plugins.snapshots, plugin.plugins.directory)
    return LoadedPlugin(copy.load_reference(plugin.name), plugin.name, copy)


@contextmanager
def run_user_code(name: str, plugins: PluginSet | None = None) -> Iterator[None]:
    """Attribute file reads to the plug-in `name`, and convert its exceptions to InputError."""
    try:
        with (
            plugins.enter_context(name) if plugins else nullcontext(),
            attribute_reads_to_plugin(name),
        ):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frames[:] = [frame for frame in frames if not frame.filename.startswith(LIBRARY_PREFIXES)]
        location = (
            f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        )
        raise InputError(f"{name} raised {type(error).__name__}: {error}{location}") from error
