"""Tests of user-supplied scenes in the workflow."""

import os

import numpy as np
import pytest

from tests.synthetic_scene import generate_scene, write_8_bit_image, write_scene, write_sheet
from tests.workflow.harness import RUNS_TARGET, Project

CONFIG = """
seeds: 2
datasets: [planar, natural]
models: [ND]
training: {iterations: [2, 2, 2]}
scenes: resources/scenes.tsv
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "study")
    project.write_config(CONFIG)
    return project


@pytest.fixture
def scenes(project):
    directory = project.directory / "resources"
    return [write_scene(directory, name, seed) for seed, name in enumerate(["desk", "porch"])]


def run_workflow_with_scenes(project, scenes, expect_success=True):
    """Write `scenes` to the scene sheet, run the workflow, and return its output."""
    write_sheet(project.directory / "resources" / "scenes.tsv", scenes)
    return project.run_workflow(RUNS_TARGET, expect_success=expect_success)


def compute_test_rmse(project, scenes):
    """Run the workflow on `scenes`, and return the test RMSE by data set and seed."""
    run_workflow_with_scenes(project, scenes)
    return project.read_table("runs").set_index(["dataset", "seed"])["test_rmse"]


def list_cached_files(project, pattern):
    """Return the path and modification time of each cached file that matches `pattern`."""
    return {(path, path.stat().st_mtime_ns) for path in project.cache.glob(pattern)}


def test_changed_image_reruns_only_dependent_jobs(project, scenes):
    before = compute_test_rmse(project, scenes)
    strips, planar = (
        list_cached_files(project, "scene/**/*.parquet"),
        list_cached_files(project, "*/*/planar-*/**/*.*"),
    )
    assert len(strips) == 2
    assert planar

    # Change the exposure, and set a modification time that is older than the results.
    write_8_bit_image(scenes[0].left, 255 * generate_scene(seed=0).left ** 2)
    os.utime(scenes[0].left, (0, 0))
    after = compute_test_rmse(project, scenes)

    assert (after["natural"] != before["natural"]).all()
    assert after["planar"].equals(before["planar"])
    assert list_cached_files(project, "*/*/planar-*/**/*.*") == planar
    assert len(list_cached_files(project, "scene/**/*.parquet") - strips) == 1


def test_invalid_scene_is_reported_once_before_training(project, scenes):
    desk, porch = scenes
    swapped = porch.model_copy(update={"left": porch.right, "right": porch.left})
    output = run_workflow_with_scenes(project, [desk, swapped], expect_success=False)

    assert output.count("Scene 'porch': the eyes are swapped") == 1
    assert "desk" not in output
    assert "Traceback" not in output
    # Only the rule `scene` has run, although `planar` needs no scene.
    assert {path.name for path, _ in list_cached_files(project, "**/*.parquet")} == {
        "strips.parquet"
    }


def test_changed_sheet_cell_is_revalidated_and_fix_restores_results(project, scenes, tmp_path):
    desk, _ = scenes
    before = compute_test_rmse(project, [desk])
    for cells, expected_hint in [
        ({"scale": -4}, "set `scale` to 4"),
        ({"offset": 2}, "set `offset` to 0"),
    ]:
        invalid_scene = desk.model_copy(update=cells)
        assert expected_hint in run_workflow_with_scenes(
            project, [invalid_scene], expect_success=False
        )

    ground_truth = generate_scene(seed=0)
    np.save(tmp_path / "other.npy", 2 - ground_truth.disparity)
    occlusion_mask = write_8_bit_image(tmp_path / "hidden.png", 255 * ~ground_truth.visible)
    cells = {
        "disparity": tmp_path / "other.npy",
        "scale": -1,
        "offset": 2,
        "occlusions": occlusion_mask,
    }
    assert compute_test_rmse(project, [desk.model_copy(update=cells)]).equals(before)
