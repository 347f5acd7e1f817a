"""Test that the digests of unchanged files are cached."""

from pathlib import Path

from stereodev.plugins import files
from tests.plugins.helpers import READ_PARAMS, make_fingerprints, run_job, write_file


def test_unchanged_data_file_is_hashed_once(monkeypatch):
    hashed_names, file_digest = [], files.hashlib.file_digest

    def record_digest(file, algorithm):
        hashed_names.append(Path(file.name).name)
        return file_digest(file, algorithm)

    monkeypatch.setattr(files, "TIMESTAMP_RESOLUTION_NS", 0)
    monkeypatch.setattr(files.hashlib, "file_digest", record_digest)
    write_file("lab.py", READ_PARAMS)
    write_file("params.json", "1")
    fingerprints = make_fingerprints("params.json")
    assert [run_job(fingerprints) for _ in range(3)] == ["1"] * 3
    assert hashed_names == ["params.json"]
