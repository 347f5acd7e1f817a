"""Tests that the docstring examples of the public API print their documented output."""

import doctest

import pytest

from scripts.api_reference import list_entries

ENTRIES = [entry for entry in list_entries() if ">>>" in (entry.value.__doc__ or "")]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_docstring_example_prints_expected_output(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(entry.value.__doc__, {}, entry.name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0
