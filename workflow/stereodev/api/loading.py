"""The implementation of `stereodev.load`, which opens a stored study."""

import json
from collections.abc import Container
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from stereodev.api.inputs import StudyConfig, StudyInputs
from stereodev.api.plugin_copy import ArchivedPlugins
from stereodev.api.state import PublishedFiles, StudyState
from stereodev.api.study import Study
from stereodev.api.tables import LazyTables, TableSource, define_summary_tables
from stereodev.config.config import Config
from stereodev.errors import InputError
from stereodev.io.manifest import read_digests, read_manifest
from stereodev.io.studies import has_intact_config, read_stored_config, read_verified_tables
from stereodev.io.study_directory import ORIGIN_FILE, read_study_directory
from stereodev.plugins.archive import ARCHIVE_NAME


def load(folder: str | PathLike[str] = "results") -> Study:
    """Open a study that this release or an earlier release stored.

    The files are read immediately, so a later run that replaces them doesn't change the study.

    Parameters
    ----------
    folder : str or path-like, default "results"
        A results directory that the workflow or `Study.save` wrote, or that `stereodev list`
        shows.

    Returns
    -------
    Study
        The stored tables and networks, with their figures.

    Raises
    ------
    InputError
        If `folder` has no tables, if a table or `plugins.zip` is corrupted or was edited, or if a
        later release wrote the tables.

    See Also
    --------
    run : Train and evaluate a study in memory.

    Examples
    --------
    >>> import stereodev
    >>> study = stereodev.load("results")  # doctest: +SKIP
    >>> study.config.seeds  # doctest: +SKIP
    10
    """
    directory = Path(folder).expanduser()
    stored_tables = read_verified_tables(directory)
    if not stored_tables:
        raise InputError(
            f"folder must be a results directory, but {directory.absolute()} has no tables. "
            "`stereodev list` names the stored studies."
        )
    published = _read_published_files(directory)
    config = read_stored_config(directory)
    if not has_intact_config(directory):
        config = _complete_config(config, directory, stored_tables)
    tables: dict[str, TableSource] = {}
    if "networks" in stored_tables and "runs" not in stored_tables and not config.tests:
        tables |= define_summary_tables(config)  # a cache directory has only `networks`
    elif "runs" in stored_tables and not config.tests:
        tables["tests"] = define_summary_tables(config)["tests"]  # format 1 lacks this table
    archive = directory / ARCHIVE_NAME
    inputs = StudyInputs(
        read_study_directory(directory),
        ArchivedPlugins(archive) if archive.is_file() else None,
        _parse_scenes(published),
    )
    study_config = StudyConfig.from_config(config, inputs)
    return Study(StudyState(study_config, LazyTables(tables | stored_tables), published))


def _read_published_files(directory: Path) -> PublishedFiles:
    """Read the report, figures, CSV files and text files that the manifest of `directory` lists.

    Their checksums are not verified here. `Study.save` verifies them.
    """
    digests = {
        name: digest
        for name, digest in read_digests(directory).items()
        # `Study.save` writes to these paths, so they must be inside its output directory.
        if name != ORIGIN_FILE and not Path(name).is_absolute() and ".." not in Path(name).parts
    }
    contents = {
        name: (directory / name).read_bytes()
        for name in digests
        if name != ARCHIVE_NAME and not name.endswith(".parquet") and (directory / name).is_file()
    }
    return PublishedFiles(digests, contents)


def _complete_config(config: Config, directory: Path, table_names: Container[str]) -> Config:
    """Return `config` with `detector`, `statistics` and `parts` restored.

    A config that was derived from the tables' metadata lacks these settings. They are taken from
    the manifest in `directory` and from `table_names`.
    """
    recorded = read_manifest(directory).settings
    settings: dict[str, Any] = {
        key: recorded[key] for key in ("detector", "statistics") if key in recorded
    }
    if "rearing" in table_names:
        settings["parts"] = ["learning", "rearing"] if "runs" in table_names else ["rearing"]
    overrides = Config.model_validate(settings)
    return config.model_copy(update={key: getattr(overrides, key) for key in settings})


def _parse_scenes(published: PublishedFiles) -> dict[str, Any]:
    with suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(published.contents["provenance.json"])["scenes"])
    return {}
