"""Headings and definitions of the columns in the report's tables."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml


@cache
def _load_glossary() -> dict[str, list[str]]:
    """Load the heading and optional definition of each column from `columns.yaml`."""
    return yaml.safe_load((files("stereodev.report") / "templates" / "columns.yaml").read_bytes())


def get_column_heading(column: str) -> str:
    """Return the heading of `column` from `columns.yaml`, or `column` itself if it has no entry.

    Columns without an entry already have readable or user-defined names.
    """
    return _load_glossary().get(column, [column])[0]


def list_column_definitions(columns: Iterable[str]) -> list[list[str]]:
    """Return a [heading, definition] pair for each of `columns` that has a definition."""
    entries = (_load_glossary().get(column, []) for column in columns)
    return [entry for entry in entries if len(entry) == 2]
