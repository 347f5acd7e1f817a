"""Reading and formatting `origin.json`, which records the study directory of saved results."""

import json
from contextlib import suppress
from os.path import abspath, relpath
from pathlib import Path

from stereodev.io.studies import get_study_directory

ORIGIN_FILE = "origin.json"


def read_study_directory(results_directory: Path) -> Path:
    """Return the directory against which the config paths in `results_directory` are resolved."""
    default = get_study_directory(results_directory)
    with suppress(OSError, ValueError, KeyError, TypeError):
        recorded = json.loads((results_directory / ORIGIN_FILE).read_bytes())["study_directory"]
        return Path(abspath(default.resolve() / recorded))  # noqa: PTH100
    return default


def format_origin(results_directory: Path, study_directory: Path) -> str | None:
    """Return the JSON content of `ORIGIN_FILE`, which records `study_directory`.

    Return None if `study_directory` is the default study directory of `results_directory`.

    If `results_directory` is inside `study_directory`, the recorded path is relative, so that both
    directories can be moved together. Its base is the default study directory, which does not
    change when the results are archived.
    """
    study_directory, default = study_directory.resolve(), get_study_directory(results_directory)
    if default == study_directory:
        return None
    is_inside = results_directory.is_relative_to(study_directory)
    path = relpath(study_directory, default) if is_inside else str(study_directory)
    return json.dumps({"study_directory": path})
