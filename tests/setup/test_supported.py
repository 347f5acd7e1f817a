"""Test the Python version check, the operating system check and the `make install` recipe."""

import ast
import os
import platform
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from stereodev import supported

ROOT = Path(__file__).parents[2]


def mock_platform(monkeypatch, system="Linux", machine="x86_64", python="3.14.0"):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "python_version_tuple", lambda: tuple(python.split(".")))


@pytest.mark.parametrize(
    "platform_values, cause",
    [
        ({"system": "Windows", "machine": "AMD64"}, "not Windows.*WSL"),
        ({"system": "Darwin"}, "Intel Macs"),
        ({"python": "3.9.18"}, "Python 3.14, not 3.9"),
        ({"python": "3.15.0"}, "not 3.15.*delete any .venv"),
    ],
)
def test_check_platform_exits_with_one_line_cause(monkeypatch, platform_values, cause):
    mock_platform(monkeypatch, **platform_values)
    with pytest.raises(SystemExit, match=rf"\Astereodev .*{cause}.*\Z"):
        supported.check_platform()


@pytest.mark.parametrize("system, machine", [("Linux", "aarch64"), ("Darwin", "arm64")])
@pytest.mark.parametrize("python", [f"3.{minor}.1" for minor in range(9, 17)])
def test_check_platform_matches_requires_python(monkeypatch, system, machine, python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    mock_platform(monkeypatch, system, machine, python)
    if python in SpecifierSet(project["requires-python"]):
        supported.check_platform()
    else:
        with pytest.raises(SystemExit):
            supported.check_platform()


def test_version_files_match_supported_python():
    assert (ROOT / ".python-version").read_text() == f"{supported.PYTHON_VERSION}\n"
    assert (
        f"- python={supported.PYTHON_VERSION}\n" in (ROOT / "envs" / "environment.yaml").read_text()
    )


def test_supported_module_parses_as_python_3_6():
    assert ast.parse(Path(supported.__file__).read_text(), feature_version=(3, 6))


def run_make_install_dry_run(*variables):
    command = ["make", "--dry-run", "--always-make", "install", *variables]
    environment = {"PATH": os.environ["PATH"]}  # without the variables of an outer `make`
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_make_install_prints_size_and_cpu_option():
    check, _, size, cpu_hint, install, _ = run_make_install_dry_run().stdout.splitlines()
    assert check.endswith("supported.py")
    assert "GB" in size
    assert "make TORCH=cpu" in cpu_hint
    assert "--quiet" not in install

    cpu_recipe = run_make_install_dry_run("TORCH=cpu").stdout
    assert cpu_recipe.index("--torch-backend cpu") < cpu_recipe.index(install)
    assert "must be cpu" in run_make_install_dry_run("TORCH=CPU").stderr


@pytest.mark.parametrize("command", [["stereodev", "run"], ["snakemake", "--dry-run"]])
def test_commands_reject_unsupported_system_without_traceback(command):
    entry_point = f"runpy.run_module('{command[0]}', run_name='__main__')"
    code = f"import platform, runpy; platform.system = lambda: 'FreeBSD'; {entry_point}"
    process = subprocess.run(
        [sys.executable, "-c", code, *command[1:]], cwd=ROOT, capture_output=True, text=True
    )
    assert process.returncode
    assert process.stderr.splitlines()[-1].startswith(
        "stereodev runs on Linux and macOS, not FreeBSD"
    )
    assert "Traceback" not in process.stderr
