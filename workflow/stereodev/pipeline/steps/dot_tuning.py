"""Write the `dot_tuning` table, with one row per dot type and shift, averaged over stereograms."""

import numpy as np
import pandas as pd

from stereodev.detection.simulation.stereograms import expected_tuning, tuning_curves
from stereodev.pipeline.job import Job

# By dot type: the fraction of dots that have the same contrast in both eyes.
MATCHED_FRACTIONS = {"correlated": 1.0, "half-matched": 0.5, "anti-correlated": 0.0}


def execute_job(job: Job) -> None:
    detector = job.config.detector
    density, size = detector.dot_density, detector.stereogram_size
    rng, tables = np.random.default_rng(detector.seed), []
    for dots, matched in MATCHED_FRACTIONS.items():
        curves = [
            tuning_curves(matched, density, size, detector.stereogram_max_shift, rng)
            for _ in range(detector.stereograms)
        ]
        expected = expected_tuning(matched, density, curves[0].shifts)
        columns = {
            "dots": dots,
            "matched": matched,
            "shift": expected.shifts,
            "correlation": np.mean([curve.correlation for curve in curves], axis=0),
            "matching": np.mean([curve.matching for curve in curves], axis=0),
            "expected_correlation": expected.correlation,
            "expected_matching": expected.matching,
        }
        tables.append(pd.DataFrame(columns))
    job.write_table("dot_tuning", pd.concat(tables))
