"""Draw the figures of the learning curves and the probe results."""

from stereodev.pipeline.job import Job
from stereodev.pipeline.steps._figures import write_figures
from stereodev.report.figures.networks import FIGURES

# The other columns of `networks` are large and unused here.
COLUMNS = ["dataset", "model", "diverged", "curve_iteration", "train_curve", "validation_curve"]


def execute_job(job: Job) -> None:
    networks = job.read_table("networks", COLUMNS)
    write_figures(job, FIGURES, networks=networks, probes=job.read_table("probes"))
