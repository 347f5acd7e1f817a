"""Alignment of pandas arguments by label. Arguments without labels are matched by position."""

from collections.abc import Hashable, Sequence
from typing import Any

from stereodev.errors import InputError

MAX_LISTED_LABELS = 5


def get_labels(name: str, values: Any) -> Any:
    """Return the columns of a DataFrame, the index of a Series, or None for any other `values`."""
    if not hasattr(values := _convert_table_to_pandas(values), "iloc"):
        return None
    if values.ndim == 2:
        _check_unique_labels(name, values.columns)
    return values.axes[-1]


def align_columns(name: str, values: Any, reference_name: str, reference: Any) -> Any:
    """Reorder the columns of a DataFrame, or the index of a Series, to match `reference`.

    `reference` holds the expected labels. `name` and `reference_name` are used in error messages.
    """
    values = _convert_table_to_pandas(values)
    labels = get_labels(name, values)
    if labels is None or reference is None or labels.equals(reference):
        return values
    _check_unique_labels(reference_name, reference)
    _check_unique_labels(name, labels)
    indices = {label: index for index, label in enumerate(labels)}
    missing = [label for label in reference if label not in indices]
    unexpected = [label for label in labels if label not in reference]
    if missing or unexpected:
        raise InputError(
            f"{name} must have the same labels as {reference_name} (missing: "
            f"{_format_labels(missing)}; unexpected: {_format_labels(unexpected)}). "
            "To match by position, pass .to_numpy()"
        )
    return values.take([indices[label] for label in reference], axis=values.ndim - 1)


def align_arguments(**arguments: Any) -> list[Any]:
    """Return `arguments` reordered to match the labels of the first argument that has labels.

    A DataFrame is reordered along its columns and, if it is square, along its index too.
    """
    reference_name, reference, aligned = "", None, []
    for name, values in arguments.items():
        values = _convert_table_to_pandas(values)
        labels = get_labels(name, values)
        if reference is None:
            reference_name, reference = name, labels
        if labels is not None and values.ndim == 2 and len(values) == len(labels):
            if list(values.index) == list(range(len(labels))) and set(values.index) != set(labels):
                values = values.set_axis(labels)  # unlabelled rows are in the columns' order
            values = align_columns(f"{name}'s index", values.T, reference_name, reference).T
        aligned.append(align_columns(name, values, reference_name, reference))
    return aligned


def _convert_table_to_pandas(values: Any) -> Any:
    """Convert an Arrow, Polars or xarray object to pandas, and return other `values` unchanged."""
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def _check_unique_labels(name: str, labels: Any) -> None:
    if labels.has_duplicates:
        duplicates = _format_labels(list(labels[labels.duplicated()].unique()))
        raise InputError(
            f"{name} must have unique labels, but repeats {duplicates}. "
            "To match by position, pass .to_numpy()"
        )


def _format_labels(labels: Sequence[Hashable]) -> str:
    listed = ", ".join(map(repr, labels[:MAX_LISTED_LABELS])) or "none"
    omitted_count = len(labels) - MAX_LISTED_LABELS
    return f"{listed} and {omitted_count:,} more" if omitted_count > 0 else listed
