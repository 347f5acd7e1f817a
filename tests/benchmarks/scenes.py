"""Benchmark the CPU time and peak memory of loading a scene and extracting its strips.

Run this command from the repository root: python -m tests.benchmarks.scenes
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from stereodev.config.natural import NaturalSettings
from stereodev.config.stimuli import StimulusSettings
from stereodev.data.scenes.pairs import load_scene
from stereodev.data.scenes.sampling import Scenes
from stereodev.data.scenes.sheet import Scene
from stereodev.data.scenes.strips import extract_strips
from tests.data.scenes.writers import write_pfm, write_png
from tests.synthetic_scene import generate_scene

# Each case is (width, height, bit depth). The sizes are a tenth of Middlebury's full pixel count,
# its full pixel count, and the maximum of 25 million pixels.
CASES = [(950, 632, 8), (3000, 2000, 8), (6250, 4000, 8), (6250, 4000, 16)]
MAX_MEGABYTES = 1000


def write_scene_files(scene, width, height, bit_depth):
    """Write the two colour PNG images, the PFM disparity map and the mask of `scene`.

    Nearly all strips of this scene are usable, which maximizes the memory usage.
    """
    band = generate_scene(height=100, width=width)

    def tile_rows(values):
        return np.resize(values, (height, *values.shape[1:]))

    for path, luminance in ((scene.left, band.left), (scene.right, band.right)):
        colour = luminance[..., None] * [0.8, 1, 0.6] * (2**bit_depth - 1)
        write_png(path, tile_rows(colour.astype(np.uint16)), bit_depth)
    write_pfm(scene.disparity, tile_rows(band.disparity))
    write_png(scene.mask, tile_rows(band.visible * np.uint8(255)))


def measure_scene_cost(scene):
    stimuli, natural = StimulusSettings(), NaturalSettings()
    start = time.process_time()
    pair = load_scene(scene)
    load_end = time.process_time()
    strips = extract_strips(pair, stimuli, natural)
    extract_end = time.process_time()
    Scenes({scene.name: strips}, stimuli, natural).draw_splits(0)
    sample_end = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    return load_end - start, extract_end - load_end, sample_end - extract_end, megabytes


def call_function_in_subprocess(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    print("| Size | Bits | Read and check | Cut | Draw a seed | Peak memory |")
    print("| --- | --- | --- | --- | --- | --- |")
    for width, height, bit_depth in CASES:
        with tempfile.TemporaryDirectory() as directory:
            files = {
                column: Path(directory, column) for column in ("left", "right", "disparity", "mask")
            }
            scene = Scene(name="benchmark", **files)
            call_function_in_subprocess(write_scene_files, scene, width, height, bit_depth)
            load_time, extract_time, sample_time, megabytes = call_function_in_subprocess(
                measure_scene_cost, scene
            )
        print(
            f"| {width:,} × {height:,} | {bit_depth} | {load_time:.1f} s | {extract_time:.2f} s "
            f"| {1000 * sample_time:.0f} ms | {megabytes:.0f} MB |"
        )
        if megabytes > MAX_MEGABYTES:
            sys.exit(f"Peak memory is over {MAX_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
