"""Write the `depth` table, and the first stereogram with its depth maps for the figure."""

import numpy as np
import pandas as pd

from stereodev.detection.simulation.stereograms import (
    depth_accuracy,
    depth_map,
    hidden_shape,
    perceived_depth,
    random_dot_stereogram,
)
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors

PLOTTED_MAP_COUNT = 6


def execute_job(job: Job) -> None:
    detector, sensors = job.config.detector, read_sensors(job)
    counts, prior1 = detector.depth_counts, detector.prior1
    max_shift, window = detector.stereogram_max_shift, detector.depth_window
    shape = hidden_shape(detector.stereogram_size, max_shift)
    plotted_counts = {
        counts[round(index)] for index in np.linspace(0, len(counts) - 1, PLOTTED_MAP_COUNT)
    }
    rows, images = [], []
    for index in range(detector.stereograms):
        # All arms get the same stereograms, so that the dots do not confound their comparison.
        rng = np.random.default_rng([detector.seed, index])
        stereogram = random_dot_stereogram(shape, prior1, rng)
        noiseless_map = depth_map(stereogram.left, stereogram.right, max_shift, window, rng)
        noiseless_accuracy = depth_accuracy(stereogram, noiseless_map)
        if index == 0:
            sources = {"left": stereogram.left, "right": stereogram.right, "truth": shape}
            images += [(name, 0, 0, image) for name, image in sources.items()]
        for bits, sensor in sensors.items():
            for n in counts:
                rng = np.random.default_rng([detector.seed, index, bits, n])
                depth = perceived_depth(stereogram, sensor, n, max_shift, window, prior1, rng)
                accuracy = depth_accuracy(stereogram, depth)
                rows.append((bits, n, index, accuracy, noiseless_accuracy, 1 / (2 * max_shift + 1)))
                if index == 0 and n in plotted_counts:
                    images.append(("depth", bits, n, depth))

    columns = ["bits", "n", "stereogram", "accuracy", "noiseless_accuracy", "chance"]
    job.write_table("depth", pd.DataFrame(sorted(rows), columns=columns))
    names, bit_counts, sensor_counts, pixels = zip(*images, strict=True)
    maps = {"image": np.array(names), "bits": np.array(bit_counts), "n": np.array(sensor_counts)}
    job.write_table("depth_maps", maps | {"pixels": np.array(pixels, dtype=np.int8)})
