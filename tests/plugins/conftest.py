import sys

import pytest


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield tmp_path / "study"
    sys.modules.pop("lablib", None)
