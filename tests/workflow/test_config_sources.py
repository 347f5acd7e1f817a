"""Tests that every way of passing a config file to the workflow produces the same study."""

import re

import pytest
import yaml

import stereodev
from stereodev.experiments.validation.validator import validate_config
from tests.workflow.harness import ROOT, RUNS_TARGET, SNAKEMAKE, STEREODEV, Project

STUDY_YAML = """\
parts: [learning]
reproduction: no
seeds: 010
seeds_per_job: 10
datasets: [solid]
models: [no]
stimuli: {train_items: 020, validation_items: 12, test_items: 12}
training: {iterations: [2]}
"""
SCHEDULES_YAML = """\
schedules:
  no: [&blurred {blur: 1, noise: 0.1}]
  1.10: [&dim {<<: *blurred, blur: 2, contrast: 0.5}]
  1.1: [{<<: [*dim, *blurred], noise: 0}]
"""
EXPECTED_CONFIG = validate_config(
    yaml.safe_load(STUDY_YAML)
    | {
        "seeds": 10,
        "models": ["no"],
        "stimuli": {"train_items": 20, "validation_items": 12, "test_items": 12},
        "schedules": {
            "no": [{"blur": 1, "noise": 0.1}],
            "1.10": [{"blur": 2, "noise": 0.1, "contrast": 0.5}],
            "1.1": [{"blur": 2, "noise": 0, "contrast": 0.5}],
        },
    }
)


@pytest.fixture(scope="module")
def reference_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sources") / "study")
    project.write_config(f'name: "<b>R&D</b> {{{{ 1 }}}}"\n{STUDY_YAML}{SCHEDULES_YAML}')
    project.run_workflow()
    return project


def test_default_config_file_gives_expected_config(reference_project):
    config = stereodev.load(reference_project.results).config
    # The stored config omits `seeds_per_job`, which changes no result.
    assert config.model_copy(update={"name": None, "seeds_per_job": 10}) == EXPECTED_CONFIG


def test_report_escapes_study_name(reference_project):
    page = reference_project.read_report()
    for tag in ("title", "h1"):
        assert re.search(f"<{tag}>(.*?)</{tag}>", page)[1].startswith(
            "&lt;b&gt;R&amp;D&lt;/b&gt; {{ 1 }}"
        )


def test_python_api_reads_same_config(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY_YAML + SCHEDULES_YAML)
    assert stereodev.run(tmp_path / "study.yaml", cores=1, progress=False).config == EXPECTED_CONFIG


@pytest.mark.parametrize(
    "source", ["one file", "two files", "profile", "directory", "command", "written file", "module"]
)
def test_other_config_sources_reuse_cached_runs(reference_project, tmp_path, source):
    project = reference_project.create_copy(tmp_path / "study")
    directory, modification_times = project.directory, project.get_training_mtimes()
    expected_table = (directory / RUNS_TARGET).read_bytes()
    assert modification_times
    (directory / "config" / "config.yaml").unlink()
    (directory / "study.yaml").write_text(STUDY_YAML + SCHEDULES_YAML)
    arguments = ["--configfile", "study.yaml"]
    match source:
        case "two files":
            (directory / "first.yaml").write_text(f"seeds: 3\n{SCHEDULES_YAML}")
            (directory / "second.yaml").write_text(STUDY_YAML)
            arguments = ["--configfile", "first.yaml", "second.yaml"]
        case "profile":
            (tmp_path / "profile").mkdir()
            (tmp_path / "profile" / "config.yaml").write_text("configfile: study.yaml")
            arguments = ["--profile", tmp_path / "profile"]
        case "directory":
            project.write_config(STUDY_YAML + SCHEDULES_YAML)
            project.directory, arguments = tmp_path / "other", ["--directory", directory]
            project.directory.mkdir()
        case "command":
            project.launcher = [*STEREODEV, "run"]
        case "written file":
            arguments = ["--configfile", "results/config.yaml"]
        case "module":
            (directory / "Snakefile").write_text(
                "from stereodev.settings.config_file import read_config\n"
                "module stereodev:\n"
                f'    snakefile: "{ROOT / "workflow" / "Snakefile"}"\n'
                '    config: read_config("study.yaml")\n'
                "use rule * from stereodev as stereodev_*\n"
            )
            project.launcher, arguments = (
                [*SNAKEMAKE],
                ["--force-use-threads"],
            )
    project.run_workflow(RUNS_TARGET, *arguments)
    assert (directory / RUNS_TARGET).read_bytes() == expected_table
    assert project.get_training_mtimes() == modification_times
