import pytest

from tests.api.studies import write_plugin_files


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    """Change to a new directory that contains `lab.py`, `helper.py` and `gain.txt`."""
    directory = write_plugin_files(tmp_path / "study")
    monkeypatch.chdir(directory)
    return directory
