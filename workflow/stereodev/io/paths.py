"""Path constants, and functions for file names, hashes and atomic writes."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]
# A wheel has the workflow inside the package; a checkout has the package inside the workflow.
_WHEEL_PROJECT = PACKAGE_DIRECTORY / "project"
PROJECT_DIRECTORY = _WHEEL_PROJECT if _WHEEL_PROJECT.is_dir() else PACKAGE_DIRECTORY.parents[1]
CAPTION_DIRECTORY = PACKAGE_DIRECTORY / "report" / "captions"

# Directory names. The cache and the archives are inside the results directory.
RESULTS, CACHE, ARCHIVES = "results", "cache", "earlier"
DIRECTORY_BY_SUFFIX = {
    ".parquet": "tables/",
    ".csv": "tables/",
    ".png": "figures/",
    ".pdf": "figures/",
}

# Environment variables that the `stereodev` command sets for the workflow.
START_DIRECTORY_VARIABLE = "STEREODEV_STARTED_IN"  # the working directory before --directory
REMOVE_UNUSED_VARIABLE = "STEREODEV_REMOVE_UNUSED"  # set by `stereodev clean --remove`

# The seed range in a file name such as runs-3-5.parquet. YAML files are excluded, because their
# names contain user-defined IDs.
SEED_BLOCK_PATTERN = re.compile(r"-(\d+)-(\d+)(?=\.(?!yaml)\w+$)")
HASHED_VALUE_PATTERN = re.compile(r"(.+-)?[0-9a-f]{12}")  # a cache key or a variant


def make_slug(name: str) -> str:
    """Return `name` as a safe path component. Different names may give the same result."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_-")[:40] or "unnamed"


def parse_range(text: str) -> range:
    """Parse `text` of the form FIRST-LAST, where both bounds are inclusive."""
    first, last = map(int, text.split("-"))
    return range(first, last + 1)


def get_published_name(name: str) -> str:
    """Return the path, relative to the results directory, of the output file `name`."""
    if name.startswith("search-"):
        return name.replace("-", "/", 1)
    return DIRECTORY_BY_SUFFIX.get(Path(name).suffix, "") + name


def hash_json(value: object) -> str:
    """Return the first 12 hex digits of the SHA-256 of `value` as JSON with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replace_file_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the `with` block raises no exception."""
    temporary_path = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_file_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_file_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)
