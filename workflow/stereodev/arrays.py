"""Conversion between NumPy arrays of any shape and Arrow columns, and formatting of CSV cells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

type Columns = pa.Table | pd.DataFrame | Mapping[str, np.ndarray]


def to_arrow_table(columns: Columns) -> pa.Table:
    """Convert `columns` to an Arrow table. An array's axes after the first become nested lists."""
    if isinstance(columns, pd.DataFrame):
        return pa.Table.from_pandas(columns, preserve_index=False).replace_schema_metadata()
    if isinstance(columns, Mapping):
        return pa.table({name: _to_nested_lists(array) for name, array in columns.items()})
    return columns


def to_numpy_arrays(table: pa.Table) -> dict[str, np.ndarray]:
    """Convert each column of `table` to an array, with an axis for each level of nested lists."""
    arrays = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        shape = [len(values)]
        while pa.types.is_list(values.type):
            shape.append(len(values[0]))
            values = values.flatten()
        arrays[name] = _to_writable_array(values).reshape(shape)
    return arrays


def _to_writable_array(values: pa.Array) -> np.ndarray:
    """Convert `values` to a writable array, which torch requires. Avoid copying float32 data."""
    if values.type == pa.float32() and not values.null_count and values.buffers()[1].is_mutable:
        return np.frombuffer(values.buffers()[1], np.float32, len(values), 4 * values.offset)
    return values.to_numpy(zero_copy_only=False, writable=True)


def _to_nested_lists(array: np.ndarray) -> pa.Array:
    values = pa.array(array.ravel(), pa.large_string() if array.dtype.kind == "U" else None)
    if pa.types.is_binary(values.type):  # a list column of this type is limited to 2 GB
        values = values.cast(pa.large_binary())
    for size in reversed(array.shape[1:]):
        offsets = np.arange(0, len(values) + 1, size, dtype=np.int32)
        values = pa.ListArray.from_arrays(offsets, values)
    return values


def format_csv_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with formula-like text escaped, and booleans spelled TRUE and FALSE."""
    # A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe precedes it.
    text = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    formatted = {
        name: cells.str.replace(r"^([=+\-@])", r"'\1", regex=True) for name, cells in text.items()
    }
    # TRUE and FALSE are the only spellings that R, pandas and spreadsheets all parse as booleans.
    for name, cells in table.items():
        if pd.api.types.infer_dtype(cells) == "boolean":
            formatted[name] = cells.map({True: "TRUE", False: "FALSE"})
    return table.assign(**formatted)
