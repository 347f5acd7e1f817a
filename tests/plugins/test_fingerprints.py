"""Test the fingerprints of a plug-in's code and data files."""

import numpy as np
import pytest

from stereodev.errors import InputError
from stereodev.plugins.fingerprints import fingerprint_plugin
from tests.plugins.helpers import REFERENCE, make_fingerprints, write_file


def test_fingerprint_ignores_comments_and_study_location(study_directory, monkeypatch):
    write_file("../common/lab.py", "import helper, numpy")
    write_file("helper.py", "VALUE = 1")
    write_file("images/a.txt", "1")
    expected = fingerprint_plugin("../common/lab.py:f", ["images"])
    assert list(expected["code"]) == ["../common/lab.py", "helper.py"]
    assert expected["libraries"] == {"numpy": np.__version__}
    monkeypatch.chdir(study_directory.rename(study_directory.with_name("moved")))
    write_file("helper.py", '"""A docstring."""\nVALUE = 1  # a comment')
    write_file("images/.DS_Store", "")
    assert fingerprint_plugin("../common/lab.py:f", ["./images/"]) == expected
    write_file("images/a.txt", "2")
    assert fingerprint_plugin("../common/lab.py:f", ["images"]) != expected


@pytest.mark.parametrize(
    ("source", "data_files", "message"),
    [
        ("(", [], r"lab\.py, line 1"),
        ("", ["absent.json"], r"plugin_files: there is no file or directory .*absent\.json"),
        ("", ["."], "contains the study directory"),
    ],
)
def test_fingerprint_reports_invalid_files(source, data_files, message):
    write_file("lab.py", source)
    with pytest.raises(InputError, match=message):
        make_fingerprints(*data_files)


def test_fingerprint_includes_parquet_file_named_in_code():
    write_file("lab.py", "import pandas\ndef get_value(): return pandas.read_parquet('a.parquet')")
    write_file("a.parquet", "1")
    original = make_fingerprints()
    write_file("a.parquet", "22")
    assert list(original[REFERENCE]["data"]) == ["a.parquet"]
    assert make_fingerprints() != original
