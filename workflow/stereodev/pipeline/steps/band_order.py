"""Write the band-order tables, which are empty if there are fewer than three bands."""

import pandas as pd

from stereodev.experiments.robustness.band_order import (
    build_order_error_table,
    get_band_order,
    run_order_contrasts,
)
from stereodev.experiments.robustness.parameter_sets import build_band_order_schedules
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    orders = {
        model: get_band_order(schedule) for model, schedule in build_band_order_schedules().items()
    }
    for name, build_table in {
        "band_order": build_order_error_table,
        "band_order_tests": run_order_contrasts,
    }.items():
        if job.inputs["scores"]:
            job.write_table(
                name, build_table(job.read_table("scores"), orders, job.config.statistics)
            )
        else:
            job.write_table(name, pd.DataFrame(columns=["dataset", "p"]))
