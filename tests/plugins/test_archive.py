"""Test that `plugins.zip` is written deterministically, verified and extracted correctly."""

import os
import zipfile
from pathlib import Path

import pytest

from stereodev.errors import InputError
from stereodev.plugins.archive import write_plugin_archive
from stereodev.plugins.stored import PluginArchive
from tests.plugins.helpers import READ_PARAMS, REFERENCE, call_plugin, make_fingerprints, write_file


@pytest.mark.parametrize("directory", [".", "..", "../../a", "~", "absolute"])
def test_archive_runs_without_original_files(tmp_path, monkeypatch, directory):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    directory = str(tmp_path / "absolute") if directory == "absolute" else directory
    (tmp_path / "study" / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "study" / "inner")
    contents = {
        f"{directory}/lab.py": "from pathlib import Path\n"
        "def get_value():\n"
        "    import helper\n"
        "    paths = Path(__file__).parent / 'sibling.txt', Path('../parent.txt'), Path('data/a')\n"
        "    return [helper.VALUE, *map(Path.read_text, paths)]",
        f"{directory}/helper.py": "VALUE = 1",
        f"{directory}/sibling.txt": "sibling",
        "../parent.txt": "parent",
        "data/a": "internal",
    }
    for name, text in contents.items():
        write_file(Path(name).expanduser(), text)
    reference = f"{directory}/{REFERENCE}"
    data_files = f"{directory}/sibling.txt", "../parent.txt", "data"
    fingerprints = make_fingerprints(*data_files, reference=reference)
    write_plugin_archive(tmp_path / "plugins.zip", fingerprints)
    for name in contents:
        Path(name).expanduser().unlink()
    archive = PluginArchive(tmp_path / "plugins.zip")
    (tmp_path / "plugins.zip").unlink()
    assert archive.fingerprints == fingerprints
    assert call_plugin(reference, archive.extract_plugins) == [1, "sibling", "parent", "internal"]


@pytest.mark.parametrize("name", ["lab.py", "params.json"])
def test_archive_is_deterministic_and_verified(name):
    write_file("lab.py", READ_PARAMS)
    write_file("params.json", "1")
    fingerprints = make_fingerprints("params.json")
    write_plugin_archive(Path("a.zip"), fingerprints)
    os.utime(name, (1e9, 1e9))
    write_plugin_archive(Path("b.zip"), fingerprints)
    assert Path("a.zip").read_bytes() == Path("b.zip").read_bytes()

    with zipfile.ZipFile("a.zip") as original, zipfile.ZipFile("b.zip", "w") as edited:
        for member in original.namelist():
            edited.writestr(member, "2" if member.endswith(name) else original.read(member))
    with pytest.raises(InputError, match=f"corrupted or was edited.*{name}"):
        PluginArchive(Path("b.zip")).extract_plugins()

    write_file(name, "2")
    with pytest.raises(InputError, match=f"^{name} changed"):
        write_plugin_archive(Path("c.zip"), fingerprints)
    assert not Path("c.zip").exists()
