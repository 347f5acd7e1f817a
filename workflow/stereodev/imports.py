"""Static analysis of Python files: their imports, and a digest of their syntax trees."""

import ast
import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from os.path import isfile
from pathlib import Path
from typing import Any

from stereodev.errors import InputError

NODES_WITH_DOCSTRINGS = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)

# The model registry names code in this form, which `pkgutil.resolve_name` imports on first use.
LAZY_IMPORT = re.compile(r"(stereodev(?:\.\w+)+):(\w+)")

type Import = tuple[int, str, str]  # relative level, module, and imported name or ""
# The results of `parse_file`, by the digest of the file's bytes.
PARSED_FILES: dict[str, tuple[str, list[Import]]] = {}


def parse_file(path: Path) -> tuple[str, list[Import]]:
    """Return a digest of the syntax tree of the file `path`, and a list of the file's imports.

    The digest does not depend on comments, docstrings or formatting.
    """
    source = path.read_bytes()
    if (key := hashlib.sha256(source).hexdigest()) not in PARSED_FILES:
        imports: list[Import] = []
        try:
            tree = repr(_normalize_tree(ast.parse(source), imports))
        except SyntaxError as error:
            raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from None
        PARSED_FILES[key] = hashlib.sha256(tree.encode()).hexdigest(), imports
    return PARSED_FILES[key]


def list_import_stems(path: Path, roots: Sequence[Path], package: str = "") -> Iterator[list[str]]:
    """Yield the candidate module paths, without a suffix, for each import in the file `path`.

    An absolute import yields one list for each of `roots`, and is skipped if its module name does
    not start with `package`.
    """
    for level, module, name in parse_file(path)[1]:
        if level or module.startswith(package):
            for root in [path.parents[level - 1]] if level else roots:
                stem = f"{root}/{module.replace('.', '/')}".removesuffix("/")
                # `name` may be a submodule or an attribute of `module`.
                yield [f"{stem}/{name}", stem] if name else [stem]


def list_imported_files(path: Path, roots: Sequence[Path], package: str = "") -> Iterator[Path]:
    """Yield the source files under `roots` that the file `path` imports.

    An absolute import is skipped if its module name does not start with `package`.
    """
    for stems in list_import_stems(path, roots, package):
        files = (f"{stem}{suffix}" for stem in stems for suffix in ("/__init__.py", ".py"))
        yield from map(Path, islice(filter(isfile, files), 1))


def find_reachable_files(
    paths: Iterable[Path], list_dependencies: Callable[[Path], Iterable[Path]]
) -> set[Path]:
    """Return the transitive closure of `paths` under `list_dependencies`."""
    visited, pending = set(), list(paths)
    while pending:
        if (path := pending.pop()) not in visited:
            visited.add(path)
            pending += list_dependencies(path)
    return visited


def _normalize_tree(node: Any, imports: list[Import]) -> Any:
    """Convert `node` to nested lists without docstrings, and append its imports to `imports`.

    Empty fields are omitted, because they differ between Python versions.
    """
    if isinstance(node, list):
        return [_normalize_tree(child, imports) for child in node]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Import):
        imports += [(0, alias.name, "") for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        imports += [(node.level, node.module or "", alias.name) for alias in node.names]
    elif isinstance(node, ast.Constant) and (match := LAZY_IMPORT.fullmatch(str(node.value))):
        imports.append((0, match[1], match[2]))
    elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
        node.body = []  # this block is never executed at run time
    elif isinstance(node, NODES_WITH_DOCSTRINGS) and ast.get_docstring(node, False) is not None:
        del node.body[0]
    fields = [(name, value) for name, value in ast.iter_fields(node) if value not in (None, [])]
    return [type(node).__name__, *([name, _normalize_tree(v, imports)] for name, v in fields)]
