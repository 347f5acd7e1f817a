"""The commit, library versions, plug-ins and scenes that produced a study."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from stereodev.plugins.fingerprints import Fingerprints, merge_section

CHECKOUT = Path(__file__).resolve().parents[2]


def collect_provenance(
    fingerprints: Fingerprints, scenes: Mapping[str, Any], versions: Mapping[str, list[str]]
) -> dict[str, Any]:
    """Return the content of `provenance.json`."""
    return {
        "commit": _read_commit(),
        "versions": versions,
        "own_files": merge_section(fingerprints, "code"),
        "plugin_files": merge_section(fingerprints, "data"),
        "plugin_libraries": merge_section(fingerprints, "libraries"),
        "scenes": scenes,
    }


def _read_commit() -> str | None:
    """Return the hash of the current commit, or None outside a git checkout.

    The suffix ", edited" is appended if `workflow/` has uncommitted changes.
    """
    with suppress(OSError, subprocess.CalledProcessError):
        if (CHECKOUT / ".git").exists():
            git = ["git", "-C", str(CHECKOUT)]
            commit = subprocess.check_output([*git, "rev-parse", "--short", "HEAD"], text=True)
            status = subprocess.check_output([*git, "status", "--porcelain", "workflow"])
            return commit.strip() + ", edited" * bool(status)
    return None
