"""Tests of how `stereodev.run` resolves plug-in paths and pins the plug-ins to one version."""

import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import stereodev
from stereodev.api import in_memory
from stereodev.api.compare import compare_studies
from stereodev.api.inputs import StudyConfig, StudyInputs
from stereodev.api.state import StudyState
from stereodev.api.tables import LazyTables
from stereodev.config.config import Config
from stereodev.errors import InputError
from stereodev.training.full_batch import MAX_SEED_BATCH_SIZE
from tests.api.studies import DOTS, MODULE, SMALL, STEREO_PAIRS
from tests.synthetic_scene import write_scene, write_sheet

TWO_TASKS = SMALL | DOTS | {"seeds": 2}


@pytest.fixture(autouse=True)
def single_seed_tasks(monkeypatch):
    """Set the seed batch size to 1, so that a study with two seeds sends a task to a worker."""
    monkeypatch.setitem(MAX_SEED_BATCH_SIZE, "cpu", 1)


def schedule_file_edit(monkeypatch, path, text):
    """Patch `stereodev.run` to write `text` to `path` immediately before training starts."""
    run_learning = in_memory._run_learning_part

    def edit_file_and_run_learning(*arguments):
        path.write_text(text)
        return run_learning(*arguments)

    monkeypatch.setattr(in_memory, "_run_learning_part", edit_file_and_run_learning)


def test_workers_use_code_snapshot_from_start_of_run(study_directory, monkeypatch):
    expected = stereodev.run(**TWO_TASKS, cores=1)
    schedule_file_edit(monkeypatch, study_directory / "helper.py", "GAIN = 0.5")
    study = stereodev.run(**TWO_TASKS, cores=2)
    assert study.runs.equals(expected.runs)
    assert study.baselines.equals(expected.baselines)
    assert not stereodev.run(**TWO_TASKS, cores=1).runs.equals(expected.runs)


@pytest.mark.parametrize("plugin_files", [[], ["gain.txt"]])
def test_run_rejects_data_file_edited_during_run(study_directory, monkeypatch, plugin_files):
    schedule_file_edit(monkeypatch, study_directory / "gain.txt", "0.5")
    with pytest.raises(InputError, match=r"gain\.txt changed during the run"):
        stereodev.run(**SMALL | DOTS, plugin_files=plugin_files)


def test_library_edited_after_import_limits_run_to_one_core(
    study_directory, tmp_path, monkeypatch, capsys
):
    (tmp_path / "lib").mkdir()
    library = (study_directory / "helper.py").rename(tmp_path / "lib" / "helper.py")
    monkeypatch.syspath_prepend(library.parent)
    monkeypatch.setitem(sys.modules, "helper", import_module("helper"))
    try:
        library.write_text("GAIN = 0.5")
        parallel = stereodev.run(**TWO_TASKS, cores=2)
        assert "earlier version of helper" in capsys.readouterr().err
        assert parallel.runs.equals(stereodev.run(**TWO_TASKS, cores=1).runs)
    finally:
        monkeypatch.undo()
        del sys.modules["helper"]


@pytest.mark.parametrize("name", ["config/config.yaml", "config/presets/a.yaml", "a.yaml"])
def test_configfile_paths_resolve_in_study_directory(study_directory, monkeypatch, name):
    config = SMALL | DOTS | MODULE | {"datasets": ["dots", "natural"]}
    config |= {"scenes": "my.tsv", "plugin_files": ["gain.txt"]}
    write_sheet(study_directory / "my.tsv", [write_scene(study_directory, "desk", 0, 48, 128)])
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(yaml.safe_dump(config))
    monkeypatch.chdir(study_directory.parent)
    Path("lab.py").write_text("raise SystemExit('another study')")
    study = stereodev.run(f"study/{name}")
    assert Path.cwd() == study_directory.parent

    expected = study.network("dots", "ND").predict(*STEREO_PAIRS)
    (study_directory / "helper.py").write_text("GAIN = 2")
    assert np.array_equal(study.network("dots", "ND").predict(*STEREO_PAIRS), expected)


@pytest.mark.parametrize("is_keyword", [False, True])
def test_configfile_paths_fall_back_to_working_directory(study_directory, tmp_path, is_keyword):
    (configfile := tmp_path / "other" / "config" / "config.yaml").parent.mkdir(parents=True)
    configfile.write_text(yaml.safe_dump(SMALL if is_keyword else SMALL | DOTS))
    if is_keyword:
        (tmp_path / "other" / "lab.py").write_text("raise SystemExit('another study')")
    study = stereodev.run(configfile, **DOTS if is_keyword else {})
    assert study.runs["dataset"].tolist() == ["dots"]


def test_compare_names_changed_files_and_library_versions():
    def create_study(code=None, version=None):
        fingerprint = {"code": code, "data": {}, "libraries": {"lablib": version}}
        plugins = SimpleNamespace(fingerprints={"lab.py:dots": fingerprint}) if code else None
        config = StudyConfig.from_config(Config(**DOTS), StudyInputs(Path(), plugins))
        return stereodev.Study(StudyState(config, LazyTables({})))

    old = create_study({"lab.py": "a", "same.py": "s"}, "1.0")
    new = create_study({"lab.py": "b", "same.py": "s", "new.py": "n"}, "2.0")
    expected = "  lab.py differs\n  new.py is only in B\n  lablib: 1.0 → 2.0\n\n"
    assert expected in compare_studies(old, new)
    assert "A has no copy of its plug-ins" in compare_studies(create_study(), new)
