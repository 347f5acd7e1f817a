"""Write the `sensors_needed` table, with one row per quantiser and target error."""

from contextlib import suppress

import pandas as pd

from stereodev.detection.limits import UnprovenError
from stereodev.detection.theory import sensors_needed
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps.sensors import read_sensors


def execute_job(job: Job) -> None:
    detector, rows = job.config.detector, []
    for bits, sensor in read_sensors(job).items():
        log_p0, log_p1 = sensor.log_pmfs()
        for error in sorted(set(detector.target_errors), reverse=True):
            n = None
            with suppress(UnprovenError):
                n = sensors_needed(log_p0, log_p1, error, detector.prior1, log=True)
            rows.append((bits, error, n))
    table = pd.DataFrame(rows, columns=["bits", "target_error", "n"]).astype({"n": "Int64"})
    job.write_table("sensors_needed", table.assign(total_bits=table["bits"] * table["n"]))
