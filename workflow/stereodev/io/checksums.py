"""Checksum records of cached files, and the detection of corrupted and superseded files.

File names are relative to the cache directory. Each job writes one JSON record, which holds:

- the checksum of each output, by file name;
- `inputs`: the checksum of each input;
- `input_data` and `output_data`: checksums that exclude Parquet metadata such as library versions;
- `run_id`: the workflow run that executed the job;
- `generation`: the generation of the job's cache key when the job ended;
- `is_deterministic`: false if a rerun may give different results, as on a GPU.

If a rerun of a job turns the same input data into different output data, something outside the
cache key has changed, such as a library. All other outputs under that key may then be outdated, so
the job starts a new generation by writing its `run_id` to STEP/KEY/generation. An output is
current if it was written in that generation or by that run. Because a generation is a run ID and
not a counter, concurrent jobs need no lock, and the order in which they end has no effect.

A nondeterministic job never starts a generation, since its output data may differ in any rerun.
"""

import json
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from time import time_ns
from typing import Any, NamedTuple

from stereodev.errors import InputError
from stereodev.io.paths import SEED_BLOCK_PATTERN, write_file_atomically

GENERATION_FILE = "generation"
READ_SIZE = 1 << 18

type Record = dict[str, Any]


class Checksums(NamedTuple):
    """Two CRC-32 checksums of a file: `file` covers all bytes, `data` omits a Parquet footer."""

    file: int
    data: int


class RecordReader:
    """A memoising reader of the checksum records and generation files in the cache directory."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self._records: dict[str, Record] = {}
        self._generations: dict[str, str | None] = {}

    def get_record(self, name: str) -> Record:
        """Return the record of the job that wrote the file `name`, or {} if there is none."""
        if (record_name := get_record_name(name)) not in self._records:
            self._records[record_name] = read_record(self.cache, record_name)
        return self._records[record_name]

    def get_checksum(self, name: str) -> int | None:
        return self.get_record(name).get(name.rpartition("/")[2])

    def get_generation(self, name: str) -> str | None:
        """Return the generation of the cache key of the file `name`, or None if none started."""
        if (generation_name := get_generation_name(name)) not in self._generations:
            try:
                generation = (self.cache / generation_name).read_text("ascii", "replace")
            except FileNotFoundError:
                generation = None
            self._generations[generation_name] = generation
        return self._generations[generation_name]

    def has_old_generation(self, name: str) -> bool:
        record, generation = self.get_record(name), self.get_generation(name)
        if not record or generation is None:
            return False
        return generation not in (record.get("generation"), record.get("run_id"))

    def find_superseded_files(self, names: Iterable[str]) -> list[str]:
        """Return the superseded files among `names` and their ancestors.

        A file is superseded if it has an old generation, or if an input is superseded or has
        been replaced. A file without a record is not superseded.
        """
        results: dict[str, bool] = {}

        def is_superseded(name: str) -> bool:
            if name not in results:
                # Use a list instead of a generator, so that `any` cannot skip ancestors.
                changed_inputs = [
                    is_superseded(path) or self.get_checksum(path) not in (None, checksum)
                    for path, checksum in self.get_record(name).get("inputs", {}).items()
                ]
                results[name] = any(changed_inputs) or self.has_old_generation(name)
            return results[name]

        for name in names:
            is_superseded(name)
        return [name for name, result in results.items() if result]


def get_record_name(name: str) -> str:
    """Return the name of the record of the job that writes the file `name`."""
    block = SEED_BLOCK_PATTERN.search(name)
    return f"{name.rpartition('/')[0]}/job{block[0] if block else ''}.sums"


def get_generation_name(name: str) -> str:
    """Return the path STEP/KEY/generation, where `name` is a path that starts with STEP/KEY."""
    return "/".join([*name.split("/")[:2], GENERATION_FILE])


def read_record(cache: Path, record_name: str) -> Record:
    """Return the record `record_name`, or {} if it is missing or corrupted."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads((cache / record_name).read_bytes()))
    return {}


def invalidate_record(cache: Path, outputs: Sequence[str]) -> None:
    """Remove the checksums of `outputs` from their record, before a job overwrites them.

    The other fields remain, so that a retry of a failed job still detects changed data.
    """
    record_name = get_record_name(outputs[0])
    if record := read_record(cache, record_name):
        for name in outputs:
            record.pop(Path(name).name, None)
        write_file_atomically(cache / record_name, json.dumps(record).encode())


def write_record(
    cache: Path,
    outputs: Sequence[str],
    inputs: Sequence[str],
    run_id: str,
    is_deterministic: bool = True,
) -> None:
    """Write the checksum record of a completed job.

    Start a new generation if the job is deterministic, and its output data differs from the
    previous record's although its input data is the same.
    """
    reader, first_output = RecordReader(cache), outputs[0]
    record: Record = {Path(name).name: compute_checksum(cache / name) for name in outputs}
    record |= {
        "inputs": {name: compute_checksum(cache / name) for name in inputs},
        "input_data": _compute_data_checksum(cache, inputs),
        "output_data": _compute_data_checksum(cache, outputs),
        "run_id": run_id,
        "generation": reader.get_generation(first_output),
        "is_deterministic": is_deterministic,
    }
    previous = reader.get_record(first_output)
    if (
        is_deterministic
        and previous.get("input_data") == record["input_data"]
        and previous.get("output_data") != record["output_data"]
        and not reader.has_old_generation(first_output)  # a newer generation already exists
    ):
        write_file_atomically(cache / get_generation_name(first_output), run_id.encode())
    write_file_atomically(cache / get_record_name(first_output), json.dumps(record).encode())


def has_started_generation(cache: Path, run_id: str) -> bool:
    """Return whether the run `run_id` started a new generation of any cache key."""
    paths = cache.glob(f"*/*/{GENERATION_FILE}")
    return any(path.read_bytes() == run_id.encode() for path in paths)


def remove_superseded_files(cache: Path) -> None:
    """Delete the superseded files in `cache`, so that Snakemake recomputes them when needed.

    Outputs of nondeterministic jobs cannot be recomputed exactly, so they are renamed instead.
    Files that were edited are kept. The checksum records are also kept, because they identify the
    published copies of the deleted files as superseded.
    """
    paths = filter(Path.is_file, cache.glob("*/*/**/*"))
    names = [path.relative_to(cache).as_posix() for path in paths]
    records = RecordReader(cache)
    for name in records.find_superseded_files(names):
        if not is_file_intact(cache, name):
            continue
        if records.get_record(name).get("is_deterministic", True):
            (cache / name).unlink()
        else:
            _rename_invalid_file(cache, name)


def is_file_intact(cache: Path, name: str) -> bool:
    """Return whether the file `name` exists and matches its recorded checksum."""
    path = cache / name
    return path.exists() and RecordReader(cache).get_checksum(name) == compute_checksum(path)


def verify_files(cache: Path, names: Iterable[str]) -> None:
    """Verify each file in `names` against its recorded checksum.

    If any file does not match, rename the mismatching files and raise InputError.
    """
    reject_files(cache, [name for name in names if not is_file_intact(cache, name)], "Corrupted")


def reject_files(cache: Path, names: Sequence[str], reason: str) -> None:
    """Rename each file in `names` to *.invalid-*, and raise InputError unless `names` is empty.

    The error message starts with `reason`. The next run rebuilds the renamed files.
    """
    for name in names:
        _rename_invalid_file(cache, name)
    if names:
        paths = ", ".join(str(cache / name) for name in names[:5])
        raise InputError(f"{reason}, and renamed to *.invalid-*: {paths}. Run again to rebuild.")


def _rename_invalid_file(cache: Path, name: str) -> None:
    with suppress(FileNotFoundError):  # a concurrent job has renamed it
        (cache / name).rename(cache / f"{name}.invalid-{time_ns()}")


def compute_checksum(path: Path) -> int:
    return _get_checksums(path).file


def _compute_data_checksum(cache: Path, names: Sequence[str]) -> int:
    """Combine the data checksums of the files `names` into one CRC-32."""
    return zlib.crc32(json.dumps([_get_checksums(cache / name).data for name in names]).encode())


def _get_checksums(path: Path) -> Checksums:
    # A worker reads the same feature files for every model, so the checksums are memoised. The
    # memoisation key includes the ctime because, unlike the mtime, it cannot be reset.
    status = path.stat()
    return _compute_checksums(path, status.st_size, status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _compute_checksums(path: Path, size: int, *_memo_key: int) -> Checksums:
    with path.open("rb", buffering=0) as file:
        data_size = size
        if path.suffix == ".parquet" and size >= 8:
            # The file ends with the footer, its length in four bytes, and four magic bytes.
            file.seek(size - 8)
            data_size = max(size - 8 - int.from_bytes(file.read(4), "little"), 0)
            file.seek(0)
        crc = 0
        while chunk := file.read(min(READ_SIZE, data_size - file.tell())):
            crc = zlib.crc32(chunk, crc)
        data_crc = crc
        while chunk := file.read(READ_SIZE):
            crc = zlib.crc32(chunk, crc)
    return Checksums(file=crc, data=data_crc)
