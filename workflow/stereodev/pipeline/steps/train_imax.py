"""Train Imax for one sensor count, and write one row per sensor type and seed."""

import numpy as np
import pandas as pd

from stereodev.detection.imax import train_imax
from stereodev.detection.sensors import Sensor
from stereodev.detection.simulation.linear_arms import analytic_score, simulate_score
from stereodev.experiments.detection.theory import compute_ideal_score
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors


def execute_job(job: Job) -> None:
    detector, n, rows = job.config.detector, int(job.wildcards["sensor_count"]), []
    prior1 = detector.prior1
    unquantised = Sensor(detector.means, detector.sigma)
    for bits, sensor in [*read_sensors(job).items(), (None, unquantised)]:
        theory, tie_sensitivity = compute_ideal_score(sensor, n, prior1)
        for seed in range(detector.imax_seeds):
            rng = np.random.default_rng([detector.seed, bits or 0, n, seed])
            arms = train_imax(sensor, n, prior1, detector.imax_train_spots, rng)
            scores = {
                "": analytic_score(arms, sensor, prior1),
                "fresh_": simulate_score(arms, sensor, prior1, detector.imax_test_spots, rng),
                "theory_": theory,
            }
            row: dict[str, float | None] = {"bits": bits, "n": n, "seed": seed}
            for prefix, score in scores.items():
                row |= {prefix + name: value for name, value in vars(score).items()}
            rows.append(row | {"theory_sway": tie_sensitivity})
    job.write_table("imax_runs", pd.DataFrame(rows))
