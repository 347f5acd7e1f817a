"""Write the `detection` table, with one row per quantiser and sensor count."""

from typing import Any

import numpy as np
import pandas as pd

from stereodev.detection.information import local_slope, rate
from stereodev.experiments.detection.theory import SensorTheory
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors


def execute_job(job: Job) -> None:
    detector, rows = job.config.detector, []
    for bits, sensor in read_sensors(job).items():
        theory = SensorTheory(sensor, detector.prior1)
        rows += [
            {"bits": bits, "n": n, **_compute_detection_row(theory, n)}
            for n in detector.sensor_counts
        ]
    job.write_table("detection", pd.DataFrame(rows))


def _compute_detection_row(theory: SensorTheory, n: int) -> dict[str, Any]:
    """Return the `detection` row for `n` sensors: errors, information, decay rates and slopes."""
    row = {
        "chernoff": theory.chernoff_distance,
        **vars(theory.compute_errors(n)),
        "log_saddlepoint": theory.approximate_log_error("saddlepoint", n),
        "log_chernoff_bound": theory.approximate_log_error("chernoff", n),
        "log_equivocation": theory.compute_log_equivocation(n),
        "soft_information": theory.compute_soft_information(n).nats,
        "hard_information": theory.compute_hard_information(n).nats,
    }
    log_quantities = {
        "error": lambda n: theory.compute_errors(n).log_error,
        "soft_deficit": lambda n: theory.compute_soft_information(n).log_deficit,
        "hard_deficit": lambda n: theory.compute_hard_information(n).log_deficit,
    }
    for name, log_quantity in log_quantities.items():
        row[f"log_{name}"] = log_quantity(n)
        row[f"{name}_rate"] = rate(log_quantity(n), n)
        # The step grows with n, so that lattice oscillations do not dominate the slope.
        is_proven = not np.isnan(log_quantity(n))
        row[f"{name}_slope"] = (
            local_slope(log_quantity, n, max(1, n // 10)) if is_proven else np.nan
        )
    return row | {"equivocation_proven": not np.isnan(row["soft_deficit_slope"])}
