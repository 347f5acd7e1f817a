"""Tests of which cached and published files are superseded when a rerun changes a job's output."""

from types import SimpleNamespace

import numpy as np
import pytest

from stereodev.errors import InputError
from stereodev.io import checksums
from stereodev.io.parquet import open_writer, read_table
from stereodev.io.paths import REMOVE_UNUSED_VARIABLE
from stereodev.io.publishing import publish_files
from stereodev.pipeline import runner
from stereodev.pipeline.cleaning import clean_cache
from stereodev.pipeline.spec import JobSpec

STIMULI_KEY, TRAIN_KEY = "a" * 12, "b" * 12
STIMULI = [f"stimuli/{STIMULI_KEY}/stimuli-{seed}-{seed}.parquet" for seed in range(3)]
TRAINED = [f"train/{TRAIN_KEY}/runs-{seed}-{seed}.parquet" for seed in range(3)]
SUMMARY = f"runs/{'c' * 12}/runs.parquet"  # depends only on the last seed
SOURCES = {"tables/runs.parquet": SUMMARY}
SETTINGS = {"seeds": 3}


def simulate_job(cache, output, run_id, value=0, inputs=(), version="1"):
    (cache / output).parent.mkdir(parents=True, exist_ok=True)
    checksums.invalidate_record(cache, [output])
    with open_writer(cache / output, {}, {"numpy": [version]}) as append:
        append({"value": np.array([value])})
    checksums.write_record(cache, [output], inputs, run_id)


def list_superseded_files(cache):
    return set(checksums.RecordReader(cache).find_superseded_files([*STIMULI, *TRAINED, SUMMARY]))


@pytest.fixture
def cache(tmp_path):
    cache = tmp_path / "cache"
    for stimuli, trained in zip(STIMULI, TRAINED, strict=True):
        simulate_job(cache, stimuli, "first")
        simulate_job(cache, trained, "first", inputs=[stimuli])
    simulate_job(cache, SUMMARY, "first", inputs=TRAINED[2:])
    return cache


@pytest.mark.parametrize("values", [(1, 1), (0, 1), (1, 0)])
def test_changed_data_supersedes_only_blocks_of_earlier_runs(cache, values):
    for seed, value in enumerate(values):
        simulate_job(cache, STIMULI[seed], "second", value)
        simulate_job(cache, TRAINED[seed], "second", value, [STIMULI[seed]])
    assert list_superseded_files(cache) == {STIMULI[2], TRAINED[2], SUMMARY}
    assert checksums.has_started_generation(cache, "second")

    simulate_job(cache, STIMULI[2], "third", 1)
    assert list_superseded_files(cache) == {TRAINED[2], SUMMARY}
    assert not checksums.has_started_generation(cache, "third")


@pytest.mark.parametrize(("value", "expected"), [(0, set()), (1, {*TRAINED[1:], SUMMARY})])
def test_data_comparison_ignores_parquet_metadata(cache, value, expected):
    simulate_job(cache, STIMULI[0], "second", version="2.0")
    simulate_job(cache, TRAINED[0], "second", value, STIMULI[:1], version="2.0")
    assert list_superseded_files(cache) == expected


def test_retry_of_failed_job_detects_changed_data(cache):
    checksums.invalidate_record(cache, TRAINED[:1])
    assert not checksums.is_file_intact(cache, TRAINED[0])
    simulate_job(cache, TRAINED[0], "second", 1, STIMULI[:1])
    assert list_superseded_files(cache) == {*TRAINED[1:], SUMMARY}


def test_publish_rejects_superseded_file_and_its_ancestors(cache, tmp_path):
    simulate_job(cache, STIMULI[0], "second", 1)
    with pytest.raises(InputError, match="Superseded"):
        publish_files(tmp_path, SOURCES, SETTINGS, [SUMMARY])
    assert not any((cache / name).exists() for name in (STIMULI[2], TRAINED[2], SUMMARY))


def test_publish_archives_table_whose_superseded_source_was_removed(cache, tmp_path):
    publish_files(tmp_path, SOURCES, SETTINGS, [SUMMARY])
    simulate_job(cache, STIMULI[0], "second", 1)
    (cache / TRAINED[1]).write_text("edited")
    checksums.remove_superseded_files(cache)
    assert set(cache.rglob("*.parquet")) == {cache / STIMULI[0], cache / TRAINED[1]}

    publish_files(tmp_path, SOURCES, SETTINGS, [])
    assert not (tmp_path / "tables" / "runs.parquet").exists()
    (archived,) = tmp_path.glob("earlier/*/tables/runs.parquet")
    assert read_table(archived).to_pydict() == {"value": [0]}


def test_clean_removes_generation_file_only_with_its_key(cache, tmp_path, monkeypatch):
    monkeypatch.setenv(REMOVE_UNUSED_VARIABLE, "1")
    publish_files(tmp_path, SOURCES, SETTINGS, [SUMMARY])
    simulate_job(cache, STIMULI[0], "second", 1)
    clean_cache(tmp_path, {})
    assert SUMMARY in list_superseded_files(cache)

    (tmp_path / "manifest.json").unlink()
    clean_cache(tmp_path, {STIMULI_KEY: range(3)})
    assert STIMULI[2] in list_superseded_files(cache)
    clean_cache(tmp_path, {})
    assert not (cache / "stimuli").exists()


def run_training_job(cache, monkeypatch, device, value):
    """Call `runner.run_job` with a stub step that writes `value` to the file TRAINED[0]."""

    def write_value(job):
        job.write_table("runs", {"value": np.array([value])})

    monkeypatch.setattr(runner, "import_step", lambda _: SimpleNamespace(execute_job=write_value))
    spec = JobSpec("train", {}, {"training": {"device": device}}, {}, {}, run_id="second")
    spec = spec._replace(inputs={"stimuli": STIMULI[:1]}, outputs=TRAINED[:1])
    runner.run_job(spec, cache, str(cache / "job.log"))


@pytest.mark.parametrize(
    ("device", "expected"), [("cpu", {*TRAINED[1:], SUMMARY}), ("cuda", set())]
)
def test_only_deterministic_job_starts_generation(cache, monkeypatch, device, expected):
    run_training_job(cache, monkeypatch, device, 1)
    assert list_superseded_files(cache) == expected


def test_superseded_gpu_output_is_renamed_instead_of_deleted(cache, monkeypatch):
    run_training_job(cache, monkeypatch, "cuda", 7)
    simulate_job(cache, STIMULI[1], "third", 1)
    checksums.remove_superseded_files(cache)
    (renamed,) = cache.glob("train/*/*.parquet*")
    assert renamed.name.startswith("runs-0-0.parquet.invalid-")
    assert read_table(renamed).to_pydict() == {"value": [7]}
