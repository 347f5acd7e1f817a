"""Tests of cache keys, code hashes and seed blocks. No test runs a job."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stereodev.config.config import PARTS as ALL_PARTS
from stereodev.config.config import Config
from stereodev.config.factors import DERIVED_FACTORS, FACTORS
from stereodev.config.subsets import dump_subset, load_subset
from stereodev.experiments.sizes import split_seed_blocks
from stereodev.experiments.validation.validator import validate_config
from stereodev.imports import list_imported_files, parse_file
from stereodev.io.paths import CAPTION_DIRECTORY, PACKAGE_DIRECTORY, make_slug
from stereodev.plugins.snapshots import list_user_files
from tests.synthetic_scene import write_scene, write_sheet
from tests.workflow.harness import list_artifacts, parse_workflow, plan_jobs

MINIMAL_CONFIG = {"seeds": 1, "parts": ["learning"], "datasets": ["solid"], "models": ["ND"]}
STEPS = ["stimuli", "features", "train", "runs", "claims", "report_page"]  # in execution order
FIRST_STEPS = {"stimuli": "stimuli", "filters": "features", "network": "train", "training": "train"}


def plan_step_jobs(config):
    """Return the planned job for each step in STEPS, with `config` merged over MINIMAL_CONFIG."""
    jobs = {job.spec.name: job for job in plan_jobs(MINIMAL_CONFIG | config)}
    return {step: jobs[step] for step in STEPS}


def list_sweep_jobs(factors, step):
    jobs = plan_jobs({"sweep": {"factors": factors}}, ["results/tables/robustness.csv"])
    return [job for job in jobs if job.spec.name == step]


def has_setting(settings, name):
    """Return whether the nested dict `settings` has the dotted key `name`."""
    key, _, subkeys = name.partition(".")
    return key in settings and (not subkeys or has_setting(settings[key], subkeys))


@pytest.mark.parametrize("factor", [factor for factor in FACTORS if factor not in DERIVED_FACTORS])
def test_factor_is_first_hashed_by_step_of_its_section(factor):
    steps = [
        step for step, job in plan_step_jobs({}).items() if has_setting(job.spec.settings, factor)
    ]
    assert steps[0] == FIRST_STEPS[factor.partition(".")[0]]


@pytest.mark.parametrize(
    ("section", "settings"),
    [
        ("stimuli", {"shared_items": True}),
        ("filters", {"frequencies": [0.1, 0.2, 0.3]}),
        ("network", {"kind": "cells"}),
        ("training", {"device": "cuda"}),
        ("training", {"autograd": {"optimiser": "sgd"}}),
    ],
)
def test_setting_changes_cache_keys_of_its_step_and_downstream_steps_only(section, settings):
    default_jobs, jobs = plan_step_jobs({}), plan_step_jobs({section: settings})
    changed_steps = [step for step in STEPS if jobs[step].directory != default_jobs[step].directory]
    assert changed_steps == STEPS[STEPS.index(FIRST_STEPS[section]) :]


@pytest.mark.parametrize(
    "source",
    [
        "from stereodev import results",
        "import stereodev.results",
        "import os, stereodev.results as r",
        "from stereodev.results import (\n  load_network,\n)",
        "def f():\n  try:\n    from stereodev import results\n  finally: pass",
    ],
)
def test_code_hash_follows_every_import_form(tmp_path, source):
    (tmp_path / "step.py").write_text(source)
    imported_paths = list_imported_files(tmp_path / "step.py", [PACKAGE_DIRECTORY.parent])
    assert list(imported_paths) == [PACKAGE_DIRECTORY / "results.py"]


def test_code_hash_ignores_comments_docstrings_and_formatting(tmp_path):
    def hash_source(source):
        (tmp_path / "a.py").write_text(source)
        return parse_file(tmp_path / "a.py")[0]

    expected = hash_source("def f(x):\n    return x + 0")
    assert hash_source('"""Doc."""\n# Note\ndef f(x):\n  "More."\n  return (x +\n 0)') == expected
    literals = (1, 0.0, False, None, "''")
    hashes = [hash_source(f"def f(x):\n    return x + {literal}") for literal in literals]
    assert len({expected, *hashes}) == 6


def test_plugin_imports_are_followed_through_packages(tmp_path):
    files = {
        "lab.py": "import numpy, tools.noise",
        "tools/__init__.py": "",
        "tools/noise.py": "from . import grain",
        "tools/grain.py": "from .deep import x",
        "tools/deep.py": "",
    }
    (tmp_path / "tools").mkdir()
    for name, source in (files | {"unused.py": ""}).items():
        (tmp_path / name).write_text(source)
    assert list_user_files(tmp_path / "lab.py", [tmp_path]) == {tmp_path / name for name in files}


def test_config_subset_has_only_selected_settings():
    config = validate_config(
        {"detector": {"sigma": 2}, "schedules": {"A": [{"blur": {"from": 1, "to": 0}}]}}
    )
    subset = load_subset(Config, dump_subset(config, ["detector.sigma", "schedules", "filters"]))
    assert subset.detector.sigma == 2
    assert (subset.schedules, subset.filters) == (config.schedules, config.filters)
    assert not hasattr(subset.detector, "flip")
    assert not hasattr(subset, "seeds")


def test_new_sweep_value_keeps_existing_trial_keys():
    def list_directories(scales):
        factors = {"filters.temperature": [0.001, 1], "network.init_scale": scales}
        return {job.directory for job in list_sweep_jobs(factors, "trial")}

    before, after = list_directories([0.1, 1]), list_directories([0.1, 0.5, 1])
    assert (len(before), len(after), len(after - before)) == (4, 6, 2)


def test_equivalent_sweep_values_share_one_job():
    factors = {"training.total_iterations": [20, 20.2]}
    assert len(list_sweep_jobs(factors, "trial")) == 1
    (summary,) = list_sweep_jobs(factors, "sweep_summary")
    assert summary.spec.params["factor_values"] == [[20], [20.2]]


@given(st.text(st.characters()))
def test_make_slug_returns_safe_path_component(name):
    assert re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}", make_slug(name), re.ASCII)


@given(st.integers(1, 3000), st.integers(1, 3000), st.none() | st.integers(1, 300))
def test_seed_blocks_partition_seeds_and_extend_only_last_block(seed_count, added_count, size):
    blocks = split_seed_blocks(seed_count, size)
    assert [seed for block in blocks for seed in block] == list(range(seed_count))
    assert split_seed_blocks(seed_count + added_count, size)[: len(blocks) - 1] == blocks[:-1]


@pytest.mark.parametrize(("seed_count", "minimum", "maximum"), [(10, 280, 280), (1000, 200, 500)])
def test_default_blocks_bound_training_job_count(seed_count, minimum, maximum):
    with parse_workflow({"seeds": seed_count}) as workflow:
        assert minimum <= len(workflow.globals["TRAINED_BLOCKS"]) <= maximum


def test_every_figure_has_caption():
    paths = map(Path, list_artifacts(*ALL_PARTS, "summary"))
    figure_names = {path.stem for path in paths if path.suffix == ".png"}
    assert {path.stem for path in CAPTION_DIRECTORY.iterdir()} == figure_names


def test_report_job_receives_scenes_of_every_part(tmp_path):
    write_sheet(sheet := tmp_path / "scenes.tsv", [write_scene(tmp_path, "desk", 0)])
    config = {"parts": ["rearing"], "datasets": ["natural"], "scenes": str(sheet)}
    config["rearing"] = {"seeds": 1, "dataset": "natural"}
    config["sweep"] = {"datasets": ["natural"], "factors": {"filters.temperature": [0.01]}}
    config["search"] = {"datasets": ["natural"]}
    config["hypotheses"] = [{"model": "C2M", "beats": "ND"}]
    scene_rows = plan_jobs(config)[-1].spec.params["scene_rows"]
    for part in ("learning", "search", "robustness", "rearing"):
        assert list(scene_rows[part]) == ["desk"], part
