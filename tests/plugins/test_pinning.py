"""Test that a job fails if its code or data files differ from their fingerprints."""

import os

import pytest

from stereodev.errors import InputError
from stereodev.plugins import files
from stereodev.plugins.pinning import pin_plugins
from tests.plugins.helpers import (
    LAZY_IMPORT,
    READ_PARAMS,
    call_plugin,
    make_fingerprints,
    run_job,
    write_file,
)


def test_pin_rejects_modified_code_until_restored():
    write_file("lab.py", LAZY_IMPORT)
    write_file("helper.py", "VALUE = 1")
    fingerprints = make_fingerprints()
    write_file("helper.py", "VALUE = 2")
    with pytest.raises(InputError, match=r"^helper\.py changed during the run"):
        run_job(fingerprints)
    write_file("helper.py", "VALUE = 1")
    assert run_job(fingerprints) == 1


def test_pin_rejects_sys_path_import_in_every_job():
    write_file("lab.py", f"import sys\nsys.path.append('lib')\n{LAZY_IMPORT}")
    write_file("lib/helper.py", "VALUE = 1")
    fingerprints = make_fingerprints()
    for _ in range(2):
        with pytest.raises(InputError, match=r"lib/helper\.py in a way that hides its edits"):
            run_job(fingerprints)


def test_reverted_data_edit_fails_only_current_job(monkeypatch):
    monkeypatch.setattr(files, "TIMESTAMP_RESOLUTION_NS", 0)
    write_file("lab.py", f"{READ_PARAMS}\nimport functools\nget_value = functools.cache(get_value)")
    write_file("params.json", "1")
    os.utime("params.json", (1e9, 1e9))
    fingerprints = make_fingerprints("params.json")
    with pytest.raises(InputError, match=r"params\.json changed"), pin_plugins(fingerprints):
        write_file("params.json", "2")
        assert call_plugin() == "2"
        write_file("params.json", "1")
    assert run_job(fingerprints) == "1"
