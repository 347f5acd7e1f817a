"""Finding and removing the cached files that neither the config nor the published study uses."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from stereodev.io.checksums import get_generation_name, get_record_name, is_file_intact, read_record
from stereodev.io.manifest import read_manifest
from stereodev.io.paths import (
    CACHE,
    HASHED_VALUE_PATTERN,
    REMOVE_UNUSED_VARIABLE,
    SEED_BLOCK_PATTERN,
)

# Matches the files that have no checksum but may be removed. The first line matches metadata, logs
# and temporary files, and the second line matches the intermediate files of format 1.
REMOVABLE_FILE_PATTERN = re.compile(
    r"settings\.json|generation|job(-\d+-\d+)?\.(log|sums)|\..+\.[0-9a-f]{8}\.partial"
    r"|(seeds-\d+-\d+|strips)\.(parquet|log)"
)


def clean_cache(results: Path, required_seeds: Mapping[str, Container[int]]) -> None:
    """List the unused cached files, and delete them if REMOVE_UNUSED_VARIABLE is set.

    `required_seeds` maps each cache key and variant of the config to its required seeds.
    """
    files_by_step = defaultdict(list)
    for name in _find_unused_files(results, required_seeds):
        files_by_step[name.partition("/")[0]].append(results / CACHE / name)
    files, total_mb = [], 0.0
    for step, paths in files_by_step.items():
        size_mb = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{size_mb:9.1f} MB {len(paths):7,} files in {results / CACHE / step}")
        files += paths
        total_mb += size_mb
    print(f"The current study doesn't use {len(files):,} cached files ({total_mb:,.1f} MB).")
    if files and REMOVE_UNUSED_VARIABLE in os.environ:
        for path in files:
            path.unlink()
            with suppress(OSError):  # the directory is not empty
                os.removedirs(path.parent)
        print("Removed.")
    elif files:
        print("Nothing was removed. Add --remove to delete them.")


def _find_unused_files(
    results: Path, required_seeds: Mapping[str, Container[int]]
) -> Iterator[str]:
    """Yield the names of unused cached files, except those that the user added or edited."""
    cache, published_records = results / CACHE, _find_published_records(results)
    published_generations = set(map(get_generation_name, published_records))
    for path in sorted(filter(Path.is_file, cache.glob("*/**/*"))):
        name = path.relative_to(cache).as_posix()
        is_used = path.suffix != ".partial" and (
            _is_file_required(name, required_seeds)
            or get_record_name(name) in published_records
            or name in published_generations
        )
        if not is_used and (
            REMOVABLE_FILE_PATTERN.fullmatch(path.name) or is_file_intact(cache, name)
        ):
            yield name


def _is_file_required(name: str, required_seeds: Mapping[str, Container[int]]) -> bool:
    """Return whether the config uses the cache key, the variants and the seeds of `name`."""
    values = list(filter(HASHED_VALUE_PATTERN.fullmatch, name.split("/")[:-1]))
    if not all(value in required_seeds for value in values):
        return False
    block = SEED_BLOCK_PATTERN.search(name)
    return not (values and block) or int(block[2]) in required_seeds[values[0]]


def _find_published_records(results: Path) -> set[str]:
    """Return the record names of the published files' sources and of all their ancestors."""
    record_names = set()
    pending = [entry.source for entry in read_manifest(results).files.values()]
    while pending:
        if (record_name := get_record_name(pending.pop())) not in record_names:
            record_names.add(record_name)
            pending += read_record(results / CACHE, record_name).get("inputs", {})
    return record_names
