"""Write the `saturation` table at asymptotically large sensor counts, and fit the decay rates."""

import numpy as np
import pandas as pd

from stereodev.experiments.detection.rates import (
    MAX_REL_ERROR,
    POINT_COLUMNS,
    choose_asymptotic_counts,
    fit_rates,
)
from stereodev.experiments.detection.theory import SensorTheory
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors


def execute_job(job: Job) -> None:
    prior1, rows = job.config.detector.prior1, []
    for bits, sensor in read_sensors(job).items():
        theory = SensorTheory(sensor, prior1)
        distance = theory.chernoff_distance
        for n in choose_asymptotic_counts(distance, prior1):
            errors, hard, soft = (
                theory.compute_errors(n),
                theory.compute_hard_information(n),
                theory.compute_soft_information(n),
            )
            rel_error = max(errors.rel_error, hard.rel_error)
            log_values = (hard.log_deficit, soft.log_deficit, errors.log_error)
            rows.append((bits, n, distance, rel_error, not np.isnan(soft.log_deficit), *log_values))
            if rel_error > MAX_REL_ERROR:
                break  # the fits exclude this quantiser
    points = pd.DataFrame(rows, columns=POINT_COLUMNS)
    job.write_table("saturation", points)
    job.write_table("saturation_fits", fit_rates(points))
