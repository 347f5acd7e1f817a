"""Write the `energy_cells` table, with one row per band, cell count and disparity."""

from stereodev.experiments.populations.cells import build_cells_table
from stereodev.pipeline.job import Job


def execute_job(job: Job) -> None:
    config = job.config
    table = build_cells_table(config.populations, config.filters, config.stimuli.retina)
    job.write_table("energy_cells", table)
