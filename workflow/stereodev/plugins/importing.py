"""Import a plug-in's modules from an in-memory snapshot of its source files.

The snapshot's files become modules of a private package, and their `import` statements are
redirected to that package. Therefore even a lazy import loads the snapshot's code, and never cached
bytecode, an edited file, or another plug-in's module of the same name.
"""

import builtins
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from stereodev.plugins.libraries import find_module_spec
from stereodev.plugins.snapshots import Snapshot, find_source

_package_numbers = count()
# The top-level names of the editable libraries, which are always imported from source instead of
# bytecode.
editable_libraries: set[str] = set()


class SnapshotPackage(ModuleType):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(f"stereodev_plugin_{next(_package_numbers)}")
        self.__spec__ = ModuleSpec(self.__name__, None, is_package=True)
        self.__path__ = list(map(str, snapshot.roots))
        self.__importer__ = SnapshotImporter(snapshot, self)


class SnapshotImporter:
    def __init__(self, snapshot: Snapshot, package: ModuleType) -> None:
        self.snapshot, self.package, self.prefix = snapshot, package, package.__name__
        self.builtins = vars(builtins) | {"__import__": self.import_module}
        self._is_user_module: dict[str, bool] = {}
        self._modules: dict[str, ModuleType] = {}  # by their names without the prefix
        self._is_exposed = False
        self._line_cache = {
            str(path): (len(source), None, decode_source(source).splitlines(True), str(path))
            for path, source in snapshot.sources.items()
            if path.suffix == ".py"
        }

    def execute_plugin(self) -> ModuleType:
        """Execute the plug-in's main file, `snapshot.path`, and return it as a module."""
        if PluginFinder not in sys.meta_path:
            sys.meta_path.insert(0, PluginFinder)
        name = f"{self.prefix}.{self.snapshot.path.stem.replace('.', '_')}"
        loader = SnapshotLoader(name, self.snapshot.path, self)
        spec = spec_from_file_location(name, loader.path, loader=loader)
        assert spec
        sys.modules[self.prefix] = self.package
        module = sys.modules[name] = module_from_spec(spec)
        loader.exec_module(module)
        return module

    def register_module(self, name: str) -> None:
        """Register the module `name` and its parent packages, for use by `expose_modules`."""
        while (short_name := name.partition(".")[2]) and name in sys.modules:
            self._modules[short_name] = sys.modules[name]
            if self._is_exposed:
                sys.modules.setdefault(short_name, sys.modules[name])
            name = name.rpartition(".")[0]

    @contextmanager
    def expose_modules(self) -> Iterator[None]:
        """Temporarily add the snapshot's modules to `sys.modules`, and its sources to `linecache`.

        `pickle` can then find the modules by their unprefixed names, and `inspect` returns the
        snapshot's source code.
        """
        is_nested, self._is_exposed = self._is_exposed, True
        for name, module in self._modules.items():
            sys.modules.setdefault(name, module)
        linecache.cache.update(self._line_cache)
        try:
            yield
        finally:
            if not is_nested:
                self._hide_modules()

    def _hide_modules(self) -> None:
        self._is_exposed = False
        for name, module in self._modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
        for file_name in self._line_cache:
            linecache.cache.pop(file_name, None)

    def unload_modules(self) -> None:
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == self.prefix]:
            del sys.modules[name]

    def import_module(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """Import `name` from the snapshot if it is a user module, or else import it normally.

        This method replaces the built-in `__import__` in the snapshot's modules.
        """
        sys.modules.setdefault(self.prefix, self.package)  # user code may run after unloading
        top_name = name.partition(".")[0]
        if level or not self.is_user_module(top_name):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.prefix}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.prefix}.{top_name}"]

    def is_user_module(self, name: str) -> bool:
        if name not in self._is_user_module:
            spec = self.find_spec(name, self.snapshot.roots)
            # As in Python, a library takes precedence over a directory without `__init__.py`.
            library = find_module_spec(name) if spec and not spec.origin else None
            self._is_user_module[name] = bool(spec) and not (library and library.origin)
        return self._is_user_module[name]

    def find_spec(self, name: str, directories: list[Path]) -> ModuleSpec | None:
        stem = name.rpartition(".")[2]
        if path := find_source(self.snapshot, stem, directories):
            loader = SnapshotLoader(name, path, self) if path.suffix == ".py" else None
            return spec_from_file_location(name, path, loader=loader)
        parents = {parent for path in self.snapshot.sources for parent in path.parents}
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [
            str(directory / stem) for directory in directories if directory / stem in parents
        ]
        return namespace if namespace.submodule_search_locations else None


class SourceOnlyLoader(SourceFileLoader):
    """A module loader that always compiles the source file and ignores cached bytecode.

    Python would use stale bytecode after an edit that changes neither the file's size nor its mtime
    in whole seconds.
    """

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class SnapshotLoader(SourceOnlyLoader):
    def __init__(self, name: str, path: Path, importer: SnapshotImporter) -> None:
        super().__init__(name, str(path))
        self.importer = importer

    def get_data(self, path: str) -> bytes:
        source = self.importer.snapshot.sources.get(Path(path))
        return super().get_data(path) if source is None else source

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.importer.builtins
        self.importer.register_module(self.name)
        super().exec_module(module)


class PluginFinder:
    """A `sys.meta_path` finder for the modules of snapshots and of editable libraries."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top_name = name.partition(".")[0]
        if isinstance(package := sys.modules.get(top_name), SnapshotPackage):
            return package.__importer__.find_spec(name, list(map(Path, path or ())))
        spec = PathFinder.find_spec(name, path) if top_name in editable_libraries else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = SourceOnlyLoader(name, spec.origin)
            return spec
        return None
