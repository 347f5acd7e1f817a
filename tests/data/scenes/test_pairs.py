import socket

import numpy as np
import pytest
from skimage.data import stereo_motorcycle

from stereodev.data.scenes.pairs import compute_visibility, load_motorcycle, load_scene
from stereodev.errors import InputError
from tests.synthetic_scene import generate_scene, write_8_bit_image, write_scene

GROUND_TRUTH = generate_scene()


def test_load_motorcycle_matches_scikit_image_offline(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    pair = load_motorcycle()
    left, _, disparity = stereo_motorcycle()
    np.testing.assert_allclose(pair.left, left @ [0.299, 0.587, 0.114] / 255, atol=1e-6)
    np.testing.assert_array_equal(pair.disparity, np.where(np.isinf(disparity), np.nan, disparity))


def test_compute_visibility_matches_ground_truth():
    assert not GROUND_TRUTH.visible[:, 30:].all()
    np.testing.assert_array_equal(compute_visibility(GROUND_TRUTH.disparity), GROUND_TRUTH.visible)


def test_compute_visibility_ignores_rounding_on_slanted_surface():
    assert compute_visibility(np.round(np.linspace(0, 30, 100))[None]).all()


def test_load_scene_combines_mask_with_visibility(tmp_path):
    mask = np.full(GROUND_TRUTH.left.shape, 255)
    mask[:10] = 128
    update = {"mask": write_8_bit_image(tmp_path / "mask.png", mask)}
    pair = load_scene(write_scene(tmp_path).model_copy(update=update))
    np.testing.assert_array_equal(pair.visible, GROUND_TRUTH.visible & (mask == 255))


def test_load_scene_accepts_inverted_mask_only_as_occlusions(tmp_path):
    is_occluded = ~GROUND_TRUTH.visible
    scene, path = (
        write_scene(tmp_path),
        write_8_bit_image(tmp_path / "occlusions.png", 255 * is_occluded),
    )
    with pytest.raises(InputError, match="white where occluded under `occlusions`"):
        load_scene(scene.model_copy(update={"mask": path}))
    is_occluded[:10] = True
    write_8_bit_image(path, 255 * is_occluded)
    pair = load_scene(scene.model_copy(update={"occlusions": path}))
    np.testing.assert_array_equal(pair.visible, ~is_occluded)


@pytest.mark.parametrize("sentinel", [0, -1, 99])
def test_load_scene_replaces_sentinel_with_nan(tmp_path, sentinel):
    disparity = GROUND_TRUTH.disparity.copy()
    disparity[:60, 120:] = sentinel
    np.save(tmp_path / "sentinel.npy", disparity)
    update = {"disparity": tmp_path / "sentinel.npy", "scale": 1}
    pair = load_scene(write_scene(tmp_path).model_copy(update=update))
    np.testing.assert_array_equal(np.isnan(pair.disparity), disparity == sentinel)


@pytest.mark.parametrize(
    "column, values, cause",
    [
        ("right", np.ones((96, 255)), "256 × 96 but the right image is 255 × 96"),
        ("disparity", np.ones((48, 128)), "256 × 96 but the disparity map is 128 × 48"),
        ("mask", np.ones((95, 256)), "256 × 96 but the mask is 256 × 95"),
        ("mask", np.zeros((96, 256)), "all black"),
        ("occlusions", np.ones((96, 256)), "excludes every pixel"),
        ("occlusions", 255 * GROUND_TRUTH.visible, "white where usable under `mask`"),
        ("right", np.ones((256, 96)), "rotated by 90°"),
        ("disparity", 8 * GROUND_TRUTH.disparity, "set `scale` to 8"),
        ("left", None, "other.png does not exist"),
    ],
)
def test_load_scene_error_names_scene_and_cause(tmp_path, column, values, cause):
    if values is not None:
        write_8_bit_image(tmp_path / "other.png", values)
    scene = write_scene(tmp_path, "porch").model_copy(update={column: tmp_path / "other.png"})
    with pytest.raises(InputError, match=f"^Scene 'porch': .*{cause}"):
        load_scene(scene)
