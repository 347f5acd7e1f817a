"""Generate a stereo pair with known disparities: a textured box in front of a corrugated wall.

Each row's texture is a sum of sinusoids that is evaluated at the exact position visible to each
eye, so no pixel is interpolated. The disparities are multiples of 1/4 pixel, which every file
format stores exactly.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from stereodev.data.scenes.sheet import Scene

SCALE = 4  # the factor by which `write_scene` multiplies the disparities in its PNG file
BOX_STEP = 8  # pixels of disparity between the wall and the box


class SyntheticScene(NamedTuple):
    """A stereo pair in which `left[y, x]` matches `right[y, x - disparity[y, x]]`.

    The match holds only at the pixels where `visible` is true.
    """

    left: np.ndarray
    right: np.ndarray
    disparity: np.ndarray
    visible: np.ndarray


def generate_scene(seed=0, height=96, width=256) -> SyntheticScene:
    rng = np.random.default_rng(seed)

    def sample_texture():
        frequencies = np.exp(rng.uniform(np.log(0.02), np.log(0.25), (10, height, 1)))
        phases = rng.uniform(0, 2 * np.pi, (10, height, 1))

        def compute_luminance(x):
            components = zip(frequencies, phases, strict=True)
            return 0.5 + 0.05 * sum(np.sin(2 * np.pi * f * x + phase) for f, phase in components)

        return compute_luminance

    wall, box = sample_texture(), sample_texture()
    x, y = np.arange(width), np.arange(height)[:, None]
    far = 6 + (y % 23) / SCALE
    near = far + BOX_STEP

    def is_on_box(left_x):
        return (abs(left_x - 0.6 * width) < 0.2 * width) & (abs(y - height / 2) < height / 4)

    disparity = np.where(is_on_box(x), near, far)
    return SyntheticScene(
        left=np.where(is_on_box(x), box(x), wall(x)),
        right=np.where(is_on_box(x + near), box(x + near), wall(x + far)),
        disparity=disparity,
        visible=(x >= disparity) & (is_on_box(x) | ~is_on_box(x - far + near)),
    )


def write_8_bit_image(path: Path, values: np.ndarray) -> Path:
    Image.fromarray(np.round(values).astype(np.uint8)).save(path)
    return path


def write_scene(directory: Path, name="synthetic", seed=0, height=96, width=256) -> Scene:
    """Write a synthetic scene to `directory` as three 8-bit PNG files."""
    directory = directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    scene = generate_scene(seed, height, width)
    return Scene(
        name=name,
        left=write_8_bit_image(directory / f"{name}-left.png", 255 * scene.left),
        right=write_8_bit_image(directory / f"{name}-right.png", 255 * scene.right),
        disparity=write_8_bit_image(directory / f"{name}-disparity.png", SCALE * scene.disparity),
        scale=SCALE,
    )


def write_sheet(path: Path, scenes: list[Scene]) -> Path:
    """Write `scenes` to a tab-separated scene sheet at `path`, and return `path`."""
    records = [list(Scene.model_fields)]
    records += [[str(cell or "") for cell in scene.model_dump().values()] for scene in scenes]
    path.write_text("".join("\t".join(row) + "\n" for row in records), encoding="utf-8")
    return path
