"""Reading and atomic writing of Parquet files with settings and library versions as metadata."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from stereodev.arrays import Columns, format_csv_cells, to_arrow_table, to_numpy_arrays
from stereodev.errors import InputError
from stereodev.io.paths import replace_file_atomically

FORMAT_VERSION = 4
METADATA_KEY = b"stereodev"
LIBRARIES = (
    "snakemake",
    "numpy",
    "scipy",
    "torch",
    "pandas",
    "pyarrow",
    "statsmodels",
    "matplotlib",
    "pydantic",
    "pillow",
    "scikit-image",
)
# Floating-point data compresses poorly, and is read ten times as fast without compression.
WRITER_OPTIONS = {"compression": "none", "write_statistics": False, "write_batch_size": 1 << 14}


class CorruptedFileError(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is corrupted or was not written by stereodev.")


@cache
def _get_installed_versions() -> dict[str, str]:
    versions = {"stereodev": version("stereodev"), "python": platform.python_version()}
    return versions | {name: version(name) for name in LIBRARIES}


def collect_versions(inputs: Iterable[Path]) -> dict[str, list[str]]:
    """Return the sorted list of versions of each library, by library name.

    Each list contains the installed version and the versions in the metadata of the Parquet files
    `inputs`.
    """
    versions = {name: {installed} for name, installed in _get_installed_versions().items()}
    for path in inputs:
        for name, input_versions in read_about(path)["versions"].items():
            versions.setdefault(name, set()).update(input_versions)
    return {name: sorted(values) for name, values in versions.items()}


@contextmanager
def open_writer(
    path: Path, settings: Mapping[str, Any], versions: Mapping[str, list[str]]
) -> Iterator[Callable[[Columns], None]]:
    """Yield a function that appends one row group to the Parquet file at `path`.

    Only one row group is in memory at a time. `settings` and `versions` are stored as metadata.
    """
    metadata = {"format": FORMAT_VERSION, "settings": settings, "versions": versions}
    with replace_file_atomically(path) as temporary_path, ExitStack() as stack:
        file = None

        def append_row_group(columns: Columns) -> None:
            nonlocal file
            table = to_arrow_table(columns)
            if file is None:
                schema = table.schema.with_metadata({METADATA_KEY: json.dumps(metadata)})
                strings = [field.name for field in schema if pa.types.is_large_string(field.type)]
                file = pq.ParquetWriter(
                    temporary_path, schema, use_dictionary=strings, **WRITER_OPTIONS
                )
                stack.enter_context(file)
            file.write_table(table, row_group_size=max(len(table), 1))

        yield append_row_group


def write_csv(path: Path, table: pd.DataFrame) -> None:
    with replace_file_atomically(path) as temporary_path:
        format_csv_cells(table).to_csv(temporary_path, index=False)


def read_about(path: str | PathLike[str]) -> dict[str, Any]:
    """Read the format version, settings and library versions of a stored table.

    Parameters
    ----------
    path : str or os.PathLike
        A Parquet file that stereodev wrote, such as ``results/tables/runs.parquet``.

    Returns
    -------
    dict
        ``"format"`` is the version of the file's layout, as an integer. ``"settings"`` has the
        config sections that the table depends on, as JSON values. ``"versions"`` maps each
        library's name to the sorted list of its versions that computed the table or its inputs.

    Raises
    ------
    FileNotFoundError
        If `path` does not exist.
    ValueError
        If the file is corrupted, was not written by stereodev, or has a newer format version.

    Examples
    --------
    >>> from stereodev.results import read_about
    >>> metadata = read_about("results/tables/runs.parquet")  # doctest: +SKIP
    >>> sorted(metadata)  # doctest: +SKIP
    ['format', 'settings', 'versions']
    """
    with open_parquet(Path(path)) as file:
        return json.loads(file.metadata.metadata[METADATA_KEY])


def read_table(
    path: Path, columns: Sequence[str] | None = None, seeds: range | None = None
) -> pa.Table:
    """Read `columns` from the Parquet file at `path`.

    If `seeds` is given, return only the rows of those seeds. The rows are filtered one row group at
    a time, to limit memory use.
    """
    with open_parquet(path) as file:
        if seeds is None:
            return file.read(columns, use_threads=False)
        tables = [file.read_row_groups([], columns)]
        for index in range(file.num_row_groups):
            mask = np.isin(read_row_group(file, index, ["seed"])["seed"], seeds)
            if mask.any():
                tables.append(file.read_row_group(index, columns, use_threads=False).filter(mask))
        return pa.concat_tables(tables)


def read_batches(path: Path, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Yield `columns` of the file at `path` in batches of 1,024 rows, to bound memory use."""
    with open_parquet(path) as file:
        for batch in file.iter_batches(1024, columns=columns, use_threads=False):
            yield batch.to_pandas()


def read_row_groups(
    path: Path, columns: Sequence[str] | None = None
) -> Iterator[dict[str, np.ndarray]]:
    """Yield each row group of the Parquet file at `path` as a dict of arrays by column name.

    Each array has the shape with which it was written.
    """
    with open_parquet(path) as file:
        for index in range(file.num_row_groups):
            yield read_row_group(file, index, columns)


def read_row_group(
    file: pq.ParquetFile, index: int, columns: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    return to_numpy_arrays(file.read_row_group(index, columns, use_threads=False))


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """Open `path`, check its format version, and raise CorruptedFileError on decoding errors."""
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            metadata = (file.metadata.metadata or {}).get(METADATA_KEY)
            if metadata is None:
                raise CorruptedFileError(path)
            if (format_version := json.loads(metadata)["format"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {format_version}, but this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade stereodev to read it."
                )
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        # Arrow reports a page that it cannot decode as an OSError without an errno.
        if getattr(error, "errno", None):
            raise
        raise CorruptedFileError(path) from error
