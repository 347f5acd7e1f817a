"""Copying cached files to their published names, and archiving a study before it is replaced.

A published name is a path relative to the results directory. A source is the path of the
corresponding cached file, relative to the cache directory.
"""

import fcntl
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from stereodev.config.subsets import diff_settings
from stereodev.io.checksums import RecordReader, compute_checksum, reject_files, verify_files
from stereodev.io.manifest import MANIFEST, Manifest, ManifestEntry, read_manifest, write_manifest
from stereodev.io.paths import (
    ARCHIVES,
    CACHE,
    compute_file_digest,
    make_slug,
    replace_file_atomically,
)


class PublicationStatus(NamedTuple):
    manifest: Manifest
    stale: list[str]  # published names whose files are outdated, edited, corrupted or unlisted
    pending: dict[str, str]  # maps a published name to the source that is not yet copied
    invalid: set[str]  # published names whose sources are superseded or have no record


def get_status(results: Path, source_patterns: dict[str, str]) -> PublicationStatus:
    """Compare the files published in `results` with the cache.

    `source_patterns` maps each published name to a glob of the sources that match the config.
    """
    cache, manifest = results / CACHE, read_manifest(results)
    candidates = [
        (name, path.relative_to(cache).as_posix())
        for name, pattern in source_patterns.items()
        # The last valid match is used, which is the summary that covers the most parts.
        for path in sorted(cache.glob(pattern), key=lambda path: path.parent.name.count("+"))
    ]
    # The source of a published file may have been deleted, while its record remains.
    sources = [source for _, source in candidates]
    sources += [entry.source for entry in manifest.files.values()]
    records = RecordReader(cache)
    superseded = set(records.find_superseded_files(sources))
    available = {
        name: source
        for name, source in candidates
        if source not in superseded and records.get_checksum(source) is not None
    }

    def is_current(name: str) -> bool:
        if not (entry := manifest.files.get(name)):
            source = available.get(name)
            return bool(source and compute_checksum(results / name) == records.get_checksum(source))
        return (
            fnmatchcase(entry.source, source_patterns.get(name, ""))
            and entry.source not in superseded
            and records.get_checksum(entry.source) in (None, entry.checksum)
            and compute_file_digest(results / name) == entry.sha256
        )

    # A file that the manifest does not list is assumed to be the user's, and is checked only if a
    # source would overwrite it. Without a manifest, every publishable name is checked.
    names = dict.fromkeys([*manifest.files, *(available if manifest.files else source_patterns)])
    current = {name: is_current(name) for name in names if (results / name).is_file()}
    stale = [name for name in current if not current[name]]
    if not manifest.settings and (results / MANIFEST).is_file():
        stale.append(MANIFEST)
    published = {name: entry.source for name, entry in manifest.files.items() if current.get(name)}
    pending = {name: source for name, source in available.items() if published.get(name) != source}
    return PublicationStatus(manifest, stale, pending, dict(candidates).keys() - available.keys())


def publish_files(
    results: Path,
    source_patterns: dict[str, str],
    settings: dict[str, Any],
    required_sources: list[str],
) -> None:
    """Remove the stale published files in `results`, and copy the current files from the cache.

    If any published file is stale, the study is archived first. Raise InputError if a file in
    `required_sources` is corrupted or superseded.
    """
    cache = results / CACHE
    cache.mkdir(parents=True, exist_ok=True)
    verify_files(cache, required_sources)
    reject_files(cache, RecordReader(cache).find_superseded_files(required_sources), "Superseded")
    with _lock_file(cache / "publish.lock"):
        manifest, stale, pending, _ = get_status(results, source_patterns)
        if stale:
            archive = archive_study(results, manifest, stale)
            edited = [name for name in stale if (archive / "edited" / name).exists()]
            changes = [*edited, *diff_settings(manifest.settings or settings, settings)]
            reason = ", ".join(changes[:3]) or "code or data"
            reason += " and more" if len(changes) > 3 else ""
            print(f"Archived, since {reason} changed. That study is now {archive}", file=sys.stderr)
        legacy_manifests = [
            f"stamps/{entry.source.partition('/')[0]}.json"
            for entry in manifest.files.values()
            if entry.checksum is None
        ]
        for name in [*stale, *legacy_manifests]:
            (results / name).unlink(missing_ok=True)
        files = {name: entry for name, entry in manifest.files.items() if (results / name).exists()}
        _copy_sources(results, Manifest(settings, files), pending)


@contextmanager
def _lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on `path`, which blocks other threads and processes."""
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            # Closing is not enough if a process that was forked meanwhile shares the descriptor.
            fcntl.flock(file, fcntl.LOCK_UN)


def _copy_sources(results: Path, manifest: Manifest, sources: dict[str, str]) -> None:
    """Copy the cached files in `sources` to their published names, and update the manifest file."""
    cache = results / CACHE
    verify_files(cache, sources.values())
    for name, source in sources.items():
        digest, checksum = compute_file_digest(cache / source), compute_checksum(cache / source)
        manifest.files[name] = ManifestEntry(source, digest, checksum)
    # The manifest is written first, so that a killed run leaves no unlisted copy.
    write_manifest(results, manifest)
    for name, source in sources.items():
        (results / name).parent.mkdir(exist_ok=True)
        with replace_file_atomically(results / name) as temporary_path:
            shutil.copyfile(cache / source, temporary_path)


def archive_study(results: Path, manifest: Manifest, stale: list[str]) -> Path:
    """Copy the study in `results` to a new archive directory, and return that directory.

    If an existing archive already contains the same files, return that archive instead.
    """
    paths = {}  # maps each name in the archive to the file to copy
    for name, entry in manifest.files.items():
        for path in (results / CACHE / entry.source, results / name):
            if _has_digest(path, entry.sha256):
                paths[name] = path
    files = {name: manifest.files[name] for name in paths}
    for name in stale:
        if paths.get(name) != results / name:
            paths[f"edited/{name}" if files or name == MANIFEST else name] = results / name
    digests = {name: compute_file_digest(path) for name, path in paths.items()}
    for archive in sorted(results.glob(f"{ARCHIVES}/[!.]*")):
        if all(_has_digest(archive / name, digest) for name, digest in digests.items()):
            return archive

    study_name = manifest.settings.get("name")
    suffix = f"-{make_slug(study_name)}" if study_name else ""
    archive = results / ARCHIVES / f"{datetime.now():%Y-%m-%d-%H%M%S}{suffix}"
    while archive.exists():
        archive = archive.with_name(f"{archive.name}b")
    archive.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(suffix=".partial", prefix=".", dir=archive.parent) as parent:
        staging = Path(parent, "study")
        write_manifest(staging, Manifest(manifest.settings, files))
        for name, path in paths.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, staging / name)  # `stereodev list` shows the modification time
        return staging.rename(archive)


def _has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and compute_file_digest(path) == digest
