"""Tests of writing and reading Parquet and CSV files."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from stereodev.errors import InputError
from stereodev.io import parquet
from stereodev.io.parquet import (
    CorruptedFileError,
    collect_versions,
    open_writer,
    read_about,
    read_row_groups,
    read_table,
    write_csv,
)


def write_parquet(path, columns, versions=None):
    with open_writer(path, {"seeds": 3}, versions or {}) as append_rows:
        append_rows(columns)
    return path


@given(array_shapes(max_dims=4), st.sampled_from([np.float32, np.float64, np.int32, bool]))
def test_arrays_round_trip_with_shape_and_dtype(tmp_path_factory, shape, dtype):
    array = (np.random.default_rng(0).random(shape) * 3).astype(int).astype(dtype)
    (group,) = read_row_groups(
        write_parquet(tmp_path_factory.mktemp("t") / "a.parquet", {"a": array})
    )
    np.testing.assert_array_equal(group["a"], array, strict=True)


def test_metadata_is_readable_with_plain_pyarrow(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", {"a": np.arange(3)})
    metadata = json.loads(pq.read_metadata(path).metadata[b"stereodev"])
    assert (metadata["format"], metadata["settings"]) == (4, {"seeds": 3})


def test_collect_versions_merges_input_versions(tmp_path):
    input_path = write_parquet(tmp_path / "a.parquet", {"a": np.arange(3)}, {"numpy": ["1.0"]})
    assert collect_versions([input_path])["numpy"] == ["1.0", np.__version__]


def test_failed_write_keeps_existing_file_and_removes_temporary_file(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", {"a": np.arange(3)})
    with pytest.raises(ZeroDivisionError), open_writer(path, {}, {}) as append_rows:
        append_rows({"a": np.arange(5)})
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == [path]
    assert len(read_table(path)) == 3


@pytest.mark.parametrize("fraction", [0, 0.01, 0.5, 0.999])
def test_read_table_rejects_truncated_file(tmp_path, fraction):
    path = write_parquet(tmp_path / "a.parquet", {"a": np.arange(3000)})
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(CorruptedFileError, match=r"a\.parquet is corrupted"):
        read_table(path)


def test_newer_format_raises_upgrade_error(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parquet, "FORMAT_VERSION", parquet.FORMAT_VERSION + 1)
        path = write_parquet(tmp_path / "a.parquet", {"a": np.arange(3)})
    with pytest.raises(InputError, match="Upgrade"):
        read_about(path)


def test_write_csv_escapes_formulas(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"model": ["=1+1", "@a", "ND"], "x": -1.5}))
    assert (tmp_path / "a.csv").read_text() == "model,x\n'=1+1,-1.5\n'@a,-1.5\nND,-1.5\n"


def test_write_csv_formats_booleans_in_uppercase(tmp_path):
    table = pd.DataFrame({"plain": [True, False], "gaps": [True, None], "text": ["True", "x"]})
    write_csv(tmp_path / "a.csv", table)
    assert (tmp_path / "a.csv").read_text() == "plain,gaps,text\nTRUE,TRUE,True\nFALSE,,x\n"
    assert pd.read_csv(tmp_path / "a.csv")["plain"].equals(table["plain"])


@pytest.mark.parametrize("seeds", [range(0), range(2, 7), range(9, 20)])
def test_read_table_filters_seeds_across_row_groups(tmp_path, seeds):
    table = pd.DataFrame({"seed": [*range(10), *range(10)], "value": range(20)})
    with open_writer(tmp_path / "a.parquet", {}, {}) as append_rows:
        for first in range(0, 20, 4):
            append_rows(table[first : first + 4])
    result = read_table(tmp_path / "a.parquet", ["value"], seeds).to_pandas()
    assert result["value"].tolist() == table["value"][table["seed"].isin(seeds)].tolist()
