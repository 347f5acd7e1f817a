"""Tests that results never mix two versions of a plug-in, its data files or its libraries."""

import json
import os
import shutil
import zipfile

import numpy as np
import pytest

import stereodev
from stereodev.learning import draw_items
from stereodev.results import load_network
from tests.workflow.harness import RUNS_TARGET, Project, append_text, wait_until

GENERATOR_CONFIG = {"generators": {"dots": "lab.py:dots"}, "datasets": ["dots"]}
MODULE_CONFIG = {
    "network": {"kind": "lab.py:Net"},
    "training": {"iterations": [1, 1, 1], "autograd": {"steps": 2}},
}
PLUGIN_TEMPLATE = """
import json, os, pathlib, time
import torch

def get_gain():
    {imports}
    return {gain}

def dots(rng, disparity, retina):
    return get_gain() * rng.random((2, len(disparity), retina))

class Net(torch.nn.Linear):
    def __init__(self, retina):
        super().__init__(retina, 1)

    def forward(self, left, right):
        return get_gain() * super().forward(left - right)[:, 0]
"""
READ_PARAMS = "json.loads(pathlib.Path('params.json').read_text())"
# A `get_gain` that reads its input files between two barriers, where a test can edit the files.
SYNCHRONIZED_GAIN = f"""
def wait_at_barrier(name):
    if os.path.isdir("../barriers"):
        os.makedirs(f"../barriers/{{name}}-reached", exist_ok=True)
        while not os.path.exists(f"../barriers/{{name}}-released"):
            time.sleep(0.01)

def get_gain():
    wait_at_barrier("before")
    import helper
    gain = helper.GAIN * {READ_PARAMS}
    wait_at_barrier("after")
    return gain
"""


def create_project(directory, gain="1", imports="pass", **config):
    project = Project(directory, **{"parts": ["learning"], "models": ["ND"]} | config)
    (directory / "lab.py").write_text(PLUGIN_TEMPLATE.format(gain=gain, imports=imports))
    return project


def wait_for_path(path, process):
    wait_until(lambda: path.exists() or process.poll() is not None, timeout=300)
    assert path.exists(), process.log.read_text()


def install_library(directory, version, gain):
    shutil.rmtree(directory, ignore_errors=True)
    (metadata := directory / f"lablib-{version}.dist-info").mkdir(parents=True)
    (metadata / "RECORD").write_text("lablib.py,,\n")
    (directory / "lablib.py").write_text(f"GAIN = {gain}")


@pytest.mark.parametrize(
    ("config", "name", "edited_text"),
    [
        (GENERATOR_CONFIG, "helper.py", "GAIN = 0.5"),
        (MODULE_CONFIG, "helper.py", "GAIN = 0.5"),
        (GENERATOR_CONFIG, "params.json", "0.5"),
    ],
)
def test_edit_reverted_during_run_is_not_cached(tmp_path, config, name, edited_text):
    project = create_project(tmp_path / "study", plugin_files=["params.json"], **config)
    append_text(project.directory / "lab.py", SYNCHRONIZED_GAIN)
    (project.directory / "helper.py").write_text("GAIN = 1")
    (project.directory / "params.json").write_text("1")
    (barriers := tmp_path / "barriers").mkdir()

    process, path = project.start_workflow(RUNS_TARGET), project.directory / name
    try:
        for barrier, text in (("before", edited_text), ("after", path.read_text())):
            wait_for_path(barriers / f"{barrier}-reached", process)
            path.write_text(text)
            (barriers / f"{barrier}-released").touch()
    finally:
        for barrier in ("before", "after"):
            (barriers / f"{barrier}-released").touch()
    # Code runs from a snapshot. A data file is read from disk, so its edit fails the job.
    output = project.wait_for_exit(process, expect_success=name != "params.json")
    if name == "params.json":
        assert "params.json changed during the run" in output
        project.run_workflow(RUNS_TARGET)
    project.assert_matches_uncached_study(["runs"])


def test_data_file_requires_declaration_and_triggers_rerun(tmp_path):
    project = create_project(tmp_path / "study", READ_PARAMS, **GENERATOR_CONFIG)
    (project.directory / "params.json").write_text("1")
    output = project.run_workflow(RUNS_TARGET, expect_success=False)
    assert 'plugin_files: ["params.json"]' in output
    assert "Traceback" not in output

    project.update_config(plugin_files=["params.json"])
    project.run_workflow(RUNS_TARGET)
    (project.directory / "params.json").write_text("0.5")
    project.update_config(seeds=3)
    project.run_workflow(RUNS_TARGET)
    project.assert_matches_uncached_study(["runs"])


def test_library_upgrade_triggers_rerun_and_is_recorded(tmp_path):
    project = create_project(tmp_path / "study", "lablib.GAIN", "import lablib", **GENERATOR_CONFIG)
    paths = [str(tmp_path / "site"), project.environment.get("PYTHONPATH")]
    project.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    install_library(tmp_path / "site", "1.0", gain=1)
    project.run_workflow(RUNS_TARGET)
    earlier_errors = project.read_table("runs")["test_rmse"]

    install_library(tmp_path / "site", "2.0", gain=0.5)
    project.update_config(seeds=3)
    project.run_workflow()
    assert not project.read_table("runs")["test_rmse"].isin(earlier_errors).any()
    provenance = json.loads((project.results / "provenance.json").read_text())
    assert provenance["plugin_libraries"]["lablib"] == "2.0"
    assert "lablib 2.0" in project.read_report()


def test_archived_study_uses_archived_plugin_code(tmp_path):
    gain = f"helper.GAIN * {READ_PARAMS}"
    config = MODULE_CONFIG | {"network": {"kind": "../lab.py:Net"}, "plugin_files": ["params.json"]}
    project = create_project(tmp_path / "study", gain, "import helper", **config)
    (project.directory / "lab.py").rename(tmp_path / "lab.py")
    (project.directory / "helper.py").write_text("GAIN = 1")
    (project.directory / "params.json").write_text("1")
    project.run_workflow()
    (project.directory / "helper.py").write_text("GAIN = 2")
    (project.directory / "params.json").write_text("3")
    project.run_workflow()

    (earlier,) = (project.results / "earlier").glob("[!.]*")
    for directory in (earlier, project.results):
        study = stereodev.load(directory)
        left, right, _ = draw_items("solid", study.config.stimuli, 1)["test"]
        expected = study.networks["test_predictions"][1]
        for network in (study.network("solid", "ND", 1), load_network("solid", "ND", 1, directory)):
            assert np.array_equal(network.predict(left, right), expected)

    output = project.run_command("compare", earlier, project.results)
    assert "Plug-ins\n  helper.py differs\n  params.json differs\n\n" in output

    project.run_command("export", earlier, "--output", tmp_path / "export.zip")
    with zipfile.ZipFile(tmp_path / "export.zip") as archive:
        archive.extractall(tmp_path / "export")
    (tmp_path / "lab.py").unlink()
    rerun = stereodev.run(tmp_path / "export" / "config" / "config.yaml", cores=1, progress=False)
    assert rerun.runs.equals(stereodev.load(earlier).runs)


def test_editing_module_used_only_by_sweep_invalidates_cache(tmp_path):
    sweep = {"seeds": 2, "factors": {"network.kind": ["../lab.py:Net"]}}
    config = MODULE_CONFIG | {"network": {"kind": "cells"}, "sweep": sweep, "models": ["ND", "C2M"]}
    project = Project(tmp_path / "study", **config)
    tables = []
    for gain in ("1", "2"):
        (tmp_path / "lab.py").write_text(PLUGIN_TEMPLATE.format(gain=gain, imports="pass"))
        project.run_workflow("results/tables/robustness.csv")
        tables.append(project.read_table("robustness"))
    assert not tables[0].equals(tables[1])
