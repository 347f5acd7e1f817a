"""Test that fingerprints identify the versions of the libraries that plug-ins import."""

import shutil
import sys

import pytest

from stereodev.errors import InputError
from stereodev.plugins.pinning import pin_plugins
from tests.plugins.helpers import (
    REFERENCE,
    call_plugin,
    make_fingerprints,
    run_job,
    write_file,
    write_stale_bytecode,
)


def install_library(directory, version):
    for metadata in directory.glob("*.dist-info"):
        shutil.rmtree(metadata)
    write_file(directory / "lablib" / "__init__.py", f"VALUE = {version}")
    write_file(directory / f"lab_tools-{version}.dist-info" / "RECORD", "lablib/__init__.py,,\n")


def test_installed_library_is_identified_by_version(tmp_path, monkeypatch):
    write_file("lab.py", "import os\nfrom lablib import VALUE\ndef get_value(): return VALUE")
    install_library(tmp_path / "site", "1.0")
    monkeypatch.syspath_prepend(tmp_path / "site")
    fingerprints = make_fingerprints()
    assert fingerprints[REFERENCE]["libraries"] == {"lablib": "1.0"}
    assert run_job(fingerprints) == 1
    install_library(tmp_path / "site", "2.0")
    assert make_fingerprints()[REFERENCE]["libraries"] == {"lablib": "2.0"}
    with pytest.raises(InputError, match=r"^lablib changed"):
        run_job(fingerprints)


def test_pythonpath_module_is_identified_by_source(tmp_path, monkeypatch):
    write_file("lab.py", "def get_value():\n    import lablib\n    return lablib.VALUE")
    write_file("../lib/lablib.py", "import os, lablib_base\nVALUE = lablib_base.VALUE")
    write_stale_bytecode("../lib/lablib_base.py")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    fingerprints = make_fingerprints()
    with pytest.raises(InputError, match=r"lablib_base\.py changed"), pin_plugins(fingerprints):
        write_file("../lib/lablib_base.py", "VALUE = 22")
        assert make_fingerprints() != fingerprints
        assert call_plugin() == 22
        write_stale_bytecode("../lib/lablib_base.py")
    assert run_job(fingerprints) == 1
    del sys.modules["lablib_base"]


def test_enclosing_package_digest_excludes_results(study_directory, monkeypatch):
    monkeypatch.syspath_prepend(study_directory)
    write_file("lablib/common.py", "GAIN = 1")
    write_file("lablib/first/lab.py", "from lablib.common import GAIN")
    monkeypatch.chdir("lablib/first")
    original = make_fingerprints()
    write_file("results/runs.csv", "seed")
    assert make_fingerprints() == original
    write_file("../common.py", "GAIN = 22")
    assert make_fingerprints() != original
