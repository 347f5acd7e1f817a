"""Write the `monte_carlo` table, with one row per quantiser, sampling method and sensor count."""

from functools import partial

import numpy as np
import pandas as pd

from stereodev.detection.simulation.monte_carlo import importance_sample, simulate_error
from stereodev.experiments.detection.theory import SensorTheory
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors


def execute_job(job: Job) -> None:
    detector, rows = job.config.detector, []
    prior1, trials = detector.prior1, detector.monte_carlo_trials
    counts = {"plain": detector.monte_carlo_counts, "importance": detector.sensor_counts}
    for bits, sensor in read_sensors(job).items():
        theory = SensorTheory(sensor, prior1)
        samplers = {
            "plain": partial(simulate_error, sensor),
            "importance": partial(importance_sample, theory.log_p0, theory.log_p1, log=True),
        }
        for stream, (sampling, estimate_error) in enumerate(samplers.items()):
            for n in counts[sampling]:
                # Each row has its own random stream, so it is independent of the other rows.
                rng = np.random.default_rng([detector.seed, bits, n, stream])
                estimate = estimate_error(n, prior1, trials, detector.confidence, rng)
                expected = theory.compute_errors(n).log_error
                labels = {"bits": bits, "sampling": sampling, "n": n, "trials": trials}
                is_covered = estimate.log_low <= expected <= estimate.log_high
                checks = {
                    "theory_log_error": expected,
                    "covers": None if np.isnan(expected) else is_covered,
                }
                rows.append(labels | vars(estimate) | checks)
    job.write_table("monte_carlo", pd.DataFrame(rows).astype({"covers": "boolean"}))
