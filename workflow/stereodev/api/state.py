"""The internal state of a `Study`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stereodev.api.inputs import StudyConfig
from stereodev.api.tables import LazyTables
from stereodev.data.batch import StereoRows


class PublishedFiles(NamedTuple):
    """The digests and contents of a study's files at load time, keyed by relative path."""

    digests: dict[str, str]  # the manifest's SHA-256 of every file
    contents: dict[str, bytes]  # excludes the Parquet files and the plug-in archive


@dataclass(frozen=True)
class StudyState:
    """The data required to plot, save and pickle a study."""

    config: StudyConfig
    tables: LazyTables
    published: PublishedFiles | None = None  # only for a loaded study
    # Only for an in-memory study: the library versions, and the input of the `stimuli` figure.
    versions: Mapping[str, list[str]] | None = None
    example_items: Mapping[str, StereoRows] | None = None
