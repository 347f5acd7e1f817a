"""Write the `sensors` table, which has one row per quantiser and is read by the detector steps."""

import numpy as np
import pandas as pd

from stereodev.detection.sensors import Sensor
from stereodev.detection.theory import chernoff
from stereodev.detection.thresholds import optimal_thresholds
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    detector = job.config.detector
    means, sigma, flip = list(detector.means), detector.sigma, detector.flip
    configured = {
        len(thresholds).bit_length(): list(thresholds) for thresholds in detector.thresholds
    }
    rows = []
    for bits in detector.bits:
        thresholds = configured.get(bits) or optimal_thresholds(bits, means, sigma, flip).tolist()
        log_p0, log_p1 = Sensor(means, sigma, thresholds, flip).log_pmfs()
        rows.append(
            {
                "bits": bits,
                "means": means,
                "sigma": sigma,
                "flip": flip,
                "thresholds": thresholds,
                "optimised": bits not in configured,
                "p0": np.exp(log_p0).tolist(),
                "p1": np.exp(log_p1).tolist(),
                "chernoff": chernoff(log_p0, log_p1, log=True).distance,
                "unquantised_chernoff": ((means[1] - means[0]) / sigma) ** 2 / 8,
            }
        )
    job.write_table("sensors", pd.DataFrame(rows))


def read_sensors(job: Job) -> dict[int, Sensor]:
    """Return a `Sensor` for each row of the job's input `sensors`, keyed by bit count."""
    return {
        row.bits: Sensor(row.means, row.sigma, row.thresholds, row.flip)
        for row in job.read_table("sensors").itertuples()
    }
