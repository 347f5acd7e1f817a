"""Test the decoding of TIFF files: compression codecs, signed samples and the GDAL_NODATA tag."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.scenes.images import read_disparity, read_luminance, read_mask
from stereodev.data.scenes.pairs import load_scene
from stereodev.data.scenes.strips import extract_strips
from stereodev.errors import InputError
from tests.synthetic_scene import generate_scene, write_scene

GREY = np.random.default_rng(0).integers(1, 256, (40, 50)).astype("u1")
RGB = np.dstack([GREY] * 3)
GDAL_NODATA = 42113


def write_nodata_tiff(path, values, text):
    tifffile.imwrite(path, values, extratags=[(GDAL_NODATA, "s", 0, text, True)])


@pytest.mark.parametrize(
    ("values", "compression", "arguments"),
    [
        (GREY, "jpeg2000", {}),
        (GREY.astype("u2") * 250, "jpeg2000", {}),
        (GREY, "jpeg_2000_lossy", {"reversible": True}),
        (GREY, "jpeg", {"lossless": True}),
        (GREY, "jpegxl", {"lossless": True}),
        (GREY.astype("f4") / 7, "jpegxl", {"lossless": True}),
        (RGB, "webp", {"lossless": True}),
        (GREY.astype("f4") / 7, "lerc", {}),
    ],
)
def test_read_disparity_preserves_lossless_tiff_values(tmp_path, values, compression, arguments):
    path = tmp_path / "map.tif"
    tifffile.imwrite(path, values, compression=compression, compressionargs=arguments)
    np.testing.assert_array_equal(read_disparity(path), np.atleast_3d(values)[..., 0])


@pytest.mark.parametrize(
    ("values", "compression", "arguments"),
    [
        (GREY, "jpeg2000", {"level": 40, "reversible": False}),
        (GREY, "jpeg", {}),
        (RGB, "jpeg", {}),
        (GREY, "jpegxl", {"distance": 1}),
        (GREY, "jpegxr", {"level": 90}),
        (GREY, "lerc", {"level": 4}),
        (RGB, "webp", {"lossless": False, "level": 90}),
    ],
)
def test_lossy_tiff_is_accepted_as_image_but_not_as_map(tmp_path, values, compression, arguments):
    path = tmp_path / "map.tif"
    tifffile.imwrite(path, values, compression=compression, compressionargs=arguments)
    assert 0 < np.abs(read_luminance(path) - GREY / 255).mean() < 0.05
    with pytest.raises(InputError, match="distorts disparities"):
        read_disparity(path)


def test_jpeg_tiff_with_shared_tables_is_detected_as_lossy(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "map.tif", compression="jpeg", quality=95)
    np.testing.assert_allclose(read_luminance(tmp_path / "map.tif"), GREY / 255, atol=0.05)
    with pytest.raises(InputError, match="distorts disparities"):
        read_disparity(tmp_path / "map.tif")


@pytest.mark.parametrize("dtype", ["i1", "i2", "u1", "u2"])
@pytest.mark.parametrize(("name", "write"), [("a.tif", tifffile.imwrite), ("a.npy", np.save)])
def test_white_level_equals_dtype_maximum(tmp_path, dtype, name, write):
    write(tmp_path / name, np.array([[0, np.iinfo(dtype).max]] * 2, dtype))
    assert read_luminance(tmp_path / name).tolist() == [[0, 1]] * 2


@pytest.mark.parametrize("bit_count", [4, 10, 12, 14])
def test_white_level_follows_declared_bit_depth(tmp_path, bit_count):
    values = np.array([[0, 2**bit_count - 1]], "u2" if bit_count > 8 else "u1")
    tifffile.imwrite(tmp_path / "a.tif", values, bitspersample=bit_count)
    assert read_luminance(tmp_path / "a.tif").tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f2", -9999, "-9999"),
        ("f4", 0, "0"),
        ("f8", np.nan, "nan"),
        ("f4", -999.9, "-999,9"),
        ("f4", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("i2", -9999, "-9999.0"),
        ("i2", 32767, "32767"),
        ("u2", 65535, "65535"),
    ],
)
def test_nodata_is_nan_in_map_and_zero_in_image(tmp_path, dtype, value, text):
    path, is_missing = tmp_path / "a.tif", GREY < 30
    write_nodata_tiff(path, np.where(is_missing, value, GREY.astype(float)).astype(dtype), text)
    np.testing.assert_array_equal(read_disparity(path, 4), np.where(is_missing, np.nan, GREY / 4))
    np.testing.assert_array_equal(read_luminance(path) == 0, is_missing)


@given(nodata=st.integers(-40_000, 40_000))
def test_nodata_masks_only_declared_value(tmp_path_factory, nodata):
    path, values = tmp_path_factory.mktemp("nodata") / "a.tif", np.arange(-32768, 32768)
    write_nodata_tiff(path, values.reshape(256, 256).astype("i2"), str(nodata))
    assert set(values[np.isnan(read_disparity(path)).ravel()]) == {0, nodata} & set(values)


def test_read_mask_excludes_nodata_from_maximum(tmp_path):
    write_nodata_tiff(tmp_path / "mask.tif", np.array([[0, 1, 255]], "u1"), "255")
    assert read_mask(tmp_path / "mask.tif").tolist() == [[False, True, False]]


@pytest.mark.parametrize("eye", ["left", "right"])
def test_extract_strips_excludes_nodata_pixels(tmp_path, eye):
    size = {"height": 48, "width": 160}
    image = getattr(generate_scene(**size), eye).astype("f4") + 1e-3
    image[::2, 70:73] = -9999
    write_nodata_tiff(tmp_path / "image.tif", image, "-9999")
    scene = write_scene(tmp_path, **size).model_copy(update={eye: tmp_path / "image.tif"})
    strips = extract_strips(load_scene(scene), StimulusSettings(), NaturalSettings())
    assert strips[eye].min() > 0
    assert (strips["row"] % 2 == 0).any()
