"""Tests of running the workflow from a wheel, with `--directory`, and as a Snakemake module."""

import os
import re
import shutil
import site
import subprocess
import sys
import venv

import pytest
import yaml

from stereodev import __version__
from tests.workflow.harness import (
    ROOT,
    RUNS_TARGET,
    SNAKEMAKE,
    STEREODEV,
    TABLE_TARGETS,
    Project,
    read_code_blocks,
)


def run_subprocess(*command, **options):
    process = subprocess.run(command, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture
def wheel_executables(tmp_path, monkeypatch):
    """Install the wheel in a new virtual environment, and return its `python` and `stereodev`."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run_subprocess(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT
    )
    # A `.pth` file exposes the dependencies to the new environment, but not the editable install.
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    python, command = (tmp_path / "env" / "bin" / name for name in ("python", "stereodev"))
    (wheel,) = tmp_path.glob("*.whl")
    run_subprocess(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    assert str(packages) in run_subprocess(
        python, "-c", "import stereodev; print(stereodev.__file__)"
    )
    return python, command


@pytest.mark.integration
@pytest.mark.parametrize("page", ["experiments.md", "plugins.md"])
def test_preset_tutorial_runs_from_wheel(wheel_executables, tmp_path, page):
    python, command = wheel_executables
    run_subprocess(command, "init", tmp_path / "study")
    scripts = {"sh": "", "python": ""}
    for language, text in read_code_blocks(ROOT / "docs" / page):
        scripts[language] = scripts.get(language, "") + text
    path_variable = {"PATH": f"{command.parent}:{os.environ['PATH']}"}
    output = run_subprocess(
        "bash", "-ec", scripts["sh"], cwd=tmp_path / "study", env=os.environ | path_variable
    )
    assert output.lstrip().startswith("Your hypotheses: ")
    output = run_subprocess(python, "-c", scripts["python"], cwd=tmp_path / "study")
    assert output.splitlines()[-1] == re.findall(r"\)  # (.*)", scripts["python"])[-1]


@pytest.mark.integration
def test_installed_wheel_runs_study_in_empty_directory(
    wheel_executables, completed_project, tmp_path
):
    _, command = wheel_executables
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    assert run_subprocess(command, "--version") == f"stereodev {__version__}\n"
    assert "Snakemake" in run_subprocess(command, "run", "--help")
    manual_index = run_subprocess(command, "manual")
    assert "Real scenes" in manual_index
    assert str(packages) in manual_index
    assert run_subprocess(command, "manual", "scenes") == (ROOT / "docs" / "scenes.md").read_text()
    project_files = packages / "stereodev" / "project"
    for page in project_files.rglob("*.md"):
        for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
            original = ROOT / page.parent.relative_to(project_files) / link
            assert (page.parent / link).exists() == original.exists(), link
    directory = tmp_path / "my study"
    run_subprocess(command, "init", directory)
    for name in ("config/config.yaml", "config/README.md", "profiles/slurm/config.yaml"):
        assert (directory / name).read_bytes() == (ROOT / name).read_bytes()

    project = Project(directory)
    edited = (directory / "config" / "config.yaml").read_text()
    assert "Wrote" not in run_subprocess(command, "init", directory)
    assert (directory / "config" / "config.yaml").read_text() == edited

    project.launcher = [command, "run"]
    assert "workflow specific profile" in project.run_workflow(cores=None)
    project.assert_same_tables(completed_project, ["runs", "claims", "detection"])
    assert (project.results / "report.html").exists()


def test_directory_option_accepts_spaces(completed_project, tmp_path):
    study = Project(tmp_path / "a study (2)")
    caller = Project(tmp_path / "elsewhere", seeds=5)
    caller.run_workflow(*TABLE_TARGETS, "--directory", study.directory)
    study.assert_same_tables(completed_project)
    assert not caller.results.exists()
    # If `--directory` has no config, the config of the initial working directory applies.
    shutil.rmtree(study.directory)
    caller.launcher = [*STEREODEV, "run"]
    assert caller.count_pending_jobs(RUNS_TARGET, "--directory", study.directory)["train"] == 10


@pytest.mark.parametrize("prefix", ["", "stereo"])
def test_workflow_runs_as_snakemake_module(completed_project, tmp_path, prefix):
    project = Project(tmp_path / "study")
    shutil.rmtree(project.directory / "config")
    (project.directory / "host.yaml").write_text(yaml.safe_dump({"stereodev": project.config}))
    (project.directory / "Snakefile").write_text(
        f"""
configfile: "host.yaml"

module stereodev:
    snakefile: "{ROOT / "workflow" / "Snakefile"}"
    config: config["stereodev"]
    {f'prefix: "{prefix}"' if prefix else ""}

use rule * from stereodev as stereodev_*
"""
    )
    project.launcher = [*SNAKEMAKE, "--force-use-threads"]
    project.results = project.directory / prefix / "results"
    targets = [f"{prefix}/{table}" for table in TABLE_TARGETS] if prefix else ["stereodev_learning"]
    project.run_workflow(*targets)
    project.assert_same_tables(completed_project)
    assert project.count_pending_jobs("stereodev_all")["stereodev_report_page"] == 1


@pytest.mark.parametrize("command", ["run", "clean"])
def test_missing_config_file_error_is_one_line(tmp_path, command):
    arguments = [f"{sys.prefix}/bin/stereodev", command, "--configfile", "blur.yaml"]
    process = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr == "stereodev: --configfile: there is no file blur.yaml\n"
