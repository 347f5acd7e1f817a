"""Compute the stereo thresholds, evaluate the claims on populations, and draw the figures."""

from stereodev.experiments.populations.cells import compute_stereo_thresholds
from stereodev.experiments.populations.claims import evaluate_population_claims
from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.populations import FIGURES


def execute_job(job: Job) -> None:
    energy_cells = job.read_table("cells")
    thresholds = compute_stereo_thresholds(energy_cells, job.config.populations.criterion)
    job.write_table("stereo_thresholds", thresholds)
    job.write_table(
        "populations_claims", evaluate_population_claims(job.read_table("saturation"), energy_cells)
    )
    write_figures(
        job,
        FIGURES,
        populations=job.read_table("growth"),
        neurons_needed=job.read_table("needed"),
        stereo_thresholds=thresholds,
        energy_cells=energy_cells,
        fitted_thresholds=job.read_table("fitted"),
    )
