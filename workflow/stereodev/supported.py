"""Validation of the Python version and the operating system.

`make` runs this file before anything is installed, so it must run standalone on Python 3.6+.
"""

import platform
import sys

# scikit-image has no wheel for later versions.
PYTHON_VERSION = "3.14"


def check_platform() -> None:
    """Exit with a one-line message if the Python version or operating system is unsupported."""
    system, python = platform.system(), ".".join(platform.python_version_tuple()[:2])
    if system == "Darwin" and platform.machine() != "arm64":
        sys.exit("stereodev needs Apple silicon and a Python built for it: Intel Macs lack torch.")
    if system not in ("Linux", "Darwin"):
        sys.exit("stereodev runs on Linux and macOS, not " + system + ". On Windows, use WSL 2.")
    if python != PYTHON_VERSION:
        sys.exit(
            f"stereodev needs Python {PYTHON_VERSION}, not {python}. "
            "Install that; in a clone, then delete any .venv/ and run make."
        )


if __name__ == "__main__":
    check_platform()
